#pragma once

#include "phases/views/user_config.hpp"

/// `certs check-expiration` and `certs renew`.
namespace etcdboot::phases {

struct ExpiryReport {
  enum class State { ok, expiring, expired, missing };
  struct Certificate {
    std::string name;
    std::string path;
    State state = State::missing;
    /// That of the first in its chain to end.
    std::time_t ends = 0;
    std::int64_t seconds_left = 0;
    /// The subject of that one, if it is a CA.
    std::string ending_ca = {};
  };

  std::vector<Certificate> certificates;
  bool has_ca_key = false;
  /// Whether the host holds only client certificates.
  bool is_of_client = false;
};
/// One that ends within `period` is expiring.
ExpiryReport check_expiration(const World& world, const ConfigSources& sources, Duration period);

struct RenewRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  /// None for all.
  Strings names;
  /// Of those, only the ones that end this soon.
  std::optional<Duration> within = {};
  /// For a timer, which leaves unfinished work alone, and reports for itself.
  bool is_timed = false;
};
struct RenewReport {
  Outcome outcome;
  ExpiryReport after;
  bool was_any_due = true;
};
RenewReport renew_certificates(const World& world, const RenewRequest& request);

}  // namespace etcdboot::phases
