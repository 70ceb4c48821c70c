#pragma once

#include "lib/pki/certificate.hpp"

/// What OpenSSL takes in a certificate, and etcd's Go does not. Each fault is worded to follow the certificate's name.
namespace etcdboot::pki {

/// Why Go cannot parse the certificate, or "". One such certificate spoils a whole file.
std::string go_parse_fault(const Certificate& certificate);
/// Why Go can check no signature that the certificate's key makes, or "".
std::string go_key_fault(const Certificate& certificate);
/// Go refuses such a certificate from 1.23 on.
inline bool has_negative_serial(const Certificate& certificate) { return certificate.serial.starts_with('-'); }

}  // namespace etcdboot::pki
