#pragma once

#include <ctime>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/text/strings.hpp"

struct x509_st;

namespace etcdboot::pki {

/// A certificate and its key, both in PEM. Either may be empty.
struct Pair {
  std::string certificate;
  std::string key;

  bool operator==(const Pair&) const = default;
};

/// What a certificate says.
struct Certificate {
  std::string common_name;
  Strings sans;
  std::time_t not_before = 0;
  std::time_t not_after = 0;
  bool is_ca = false;
  bool server_auth = false;
  bool client_auth = false;
  /// The DER SubjectPublicKeyInfo.
  std::string public_key;
  /// Whole names, such as `CN=etcd-ca,O=Example`.
  std::string subject = {};
  std::string issuer = {};
  /// This certificate alone.
  std::string pem = {};
  /// A CA's name constraints: domains, and subnets in CIDR notation.
  Strings permitted = {};
  Strings excluded = {};
  /// In lower-case hex, with no leading zero.
  std::string serial = {};
  /// OpenSSL's object for the certificate, which only lib/pki uses.
  std::shared_ptr<x509_st> decoded = {};

  /// The first certificate in `pem`.
  static std::optional<Certificate> parse(std::string_view pem);
  /// As `parse`, but with all fields empty if there is no certificate.
  static Certificate first_in(std::string_view pem) { return parse(pem).value_or(Certificate()); }
  static std::vector<Certificate> parse_all(std::string_view pem);

  /// Whether a SAN matches this address or name.
  bool covers(const std::string& host) const;
  bool has_expired(std::time_t now) const { return not_after < now; }
  bool is_root() const { return is_ca && subject == issuer; }
  /// Checks the name and signature, but not the dates or constraints. Both must come from `parse` or `parse_all`.
  bool is_issued_by(const Certificate& authority) const;
};

bool is_key(std::string_view pem);
/// Whether the key is that of the first certificate. For a CA file, see `can_sign`.
bool key_matches(const Pair& pair);
/// Why `certificate`, with the intermediates that follow it, is not valid under one of the certificates in
/// `authority`, whatever the date; or "".
std::string verify_fault(std::string_view certificate, std::string_view authority);
inline bool is_signed_by(std::string_view certificate, std::string_view authority) {
  return verify_fault(certificate, authority).empty();
}
/// Whether two CA files have a key in common.
bool same_authority(std::string_view a, std::string_view b);
/// The certificates in `pem`, and nothing else that it holds, such as a key.
std::string certificates_only(std::string_view pem);
/// The private key in `pem`, and nothing else that it holds.
std::string key_only(std::string_view pem);

}  // namespace etcdboot::pki
