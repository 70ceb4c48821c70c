#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "lib/text/strings.hpp"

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

  /// The first certificate in `pem`.
  static std::optional<Certificate> parse(std::string_view pem);
  static std::vector<Certificate> parse_all(std::string_view pem);

  /// Whether a SAN stands for this address or name.
  bool covers(const std::string& host) const;
  bool has_expired(std::time_t now) const { return not_after < now; }
};

bool is_key(std::string_view pem);
bool key_matches(const Pair& pair);
/// Whether `certificate` comes from one of the certificates in `authority`, whatever the date.
bool is_signed_by(std::string_view certificate, std::string_view authority);
/// Whether two CA files have a key in common.
bool same_authority(std::string_view a, std::string_view b);
/// The certificates in `pem`, and nothing else that it holds, such as a key.
std::string certificates_only(std::string_view pem);

}  // namespace etcdboot::pki
