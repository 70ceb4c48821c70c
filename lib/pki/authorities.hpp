#pragma once

#include "lib/pki/certificate.hpp"

/// CA files as sets. A CA is known by its key, so one that was reissued is the same as its old self.
namespace etcdboot::pki {

/// `sha256:` and the digest of its public key, as kubeadm pins a CA.
std::string pin_of(const Certificate& certificate);
/// That of the first certificate, or "".
std::string pin_of(std::string_view pem);
/// That of the CA in the file to which the key belongs, or "".
std::string pin_of_signer(const Pair& authority);
/// That of the CA which has signed the first certificate, or "" if neither text holds it.
std::string pin_of_issuer(std::string_view certificate, std::string_view authority);
/// Those of all, sorted, and each once.
Strings pins_in(std::string_view pem);
/// The pin as `pin_of` spells it; nothing if it is malformed.
std::optional<std::string> parse_pin(const std::string& typed);

/// A file that these leave as it is keeps its bytes.
std::string with_authorities(const std::string& file, std::string_view more);
std::string without_authorities(const std::string& file, std::string_view unwanted);
/// Those in `file` that are in `wanted` too.
std::string common_authorities(const std::string& file, std::string_view wanted);

/// Of each certificate in `pem`. etcd refuses them all if any one is revoked.
Strings serials_in(std::string_view pem);
bool is_revoked(std::string_view pem, const Strings& revoked);
/// From hex as tools print it, with or without colons, `0x` or `serial=`; nothing if it is not that.
std::optional<std::string> parse_serial(const std::string& typed);

}  // namespace etcdboot::pki
