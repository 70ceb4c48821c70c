#pragma once

#include "lib/pki/certificate.hpp"

/// CA files as sets. A CA is identified by its key, so a reissued CA counts as the same CA.
namespace etcdboot::pki {

/// `sha256:` and the digest of its public key, as kubeadm pins a CA.
std::string pin_of(const Certificate& certificate);
/// The pin of the first certificate, or "".
std::string pin_of(std::string_view pem);
/// The pin of the CA in the file to which the key belongs, or "".
std::string pin_of_signer(const Pair& authority);
/// The pin of the CA that has signed the first certificate, or "" if neither text holds that CA.
std::string pin_of_issuer(std::string_view certificate, std::string_view authority);
/// The pins of all the certificates, sorted and without repeats.
Strings pins_in(std::string_view pem);
/// The pin as `pin_of` spells it; nothing if it is malformed.
std::optional<std::string> parse_pin(const std::string& typed);

/// Add CAs to a file, or remove them. If there is nothing to add or remove, the file is returned byte for byte.
std::string with_authorities(const std::string& file, std::string_view more);
std::string without_authorities(const std::string& file, std::string_view unwanted);
/// The CAs in `file` that are in `wanted` too.
std::string common_authorities(const std::string& file, std::string_view wanted);

/// The serial number of each certificate in `pem`. etcd refuses a whole chain if any one of them is revoked.
Strings serials_in(std::string_view pem);
bool is_revoked(std::string_view pem, const Strings& revoked);
/// Parses hex as tools print it, with or without colons, `0x` or `serial=`; nothing if it is malformed.
std::optional<std::string> parse_serial(const std::string& typed);

}  // namespace etcdboot::pki
