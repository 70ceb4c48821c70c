#pragma once

#include "lib/pki/bundle.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

struct ExpiryReport {
  enum class State { ok, expiring, expired, missing, not_yet_valid };
  struct Certificate {
    std::string name;
    std::string path;
    State state = State::missing;
    /// The expiry of the first certificate in its chain to expire.
    std::time_t expires = 0;
    std::int64_t seconds_left = 0;
    /// The subject of the certificate in the chain that expires first, if that is a CA.
    std::string expiring_ca = {};
  };

  std::vector<Certificate> certificates;
  bool has_ca_key = false;
  /// Whether the host holds only client certificates.
  bool is_of_client = false;
};

/// A certificate that expires within `period` is expiring.
ExpiryReport check_expiration(const World& world, const ConfigSources& sources, Duration period);

struct OwnCertificates {
  pki::Bundle bundle;
  pki::Needs needs;
  bool has_member = false;
};

OwnCertificates find_certificates(const World& world, const UserConfig& user, const ConfigSources& sources);
/// Throws if the folder has none.
void require_some(const OwnCertificates& own);
ExpiryReport expiry_of(const OwnCertificates& own, std::time_t now, Duration period);

}  // namespace etcdboot::phases
