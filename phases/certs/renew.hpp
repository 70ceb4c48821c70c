#pragma once

#include "phases/certs/expiry.hpp"
#include "phases/engine/controls.hpp"

/// `certs renew`.
namespace etcdboot::phases {

struct RenewRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  /// None for all.
  Strings names;
  /// Of those, only the ones that expire this soon.
  std::optional<Duration> within = {};
  /// For a timer, which leaves unfinished work alone, and reports for itself.
  bool is_timed = false;
};
struct RenewReport {
  ExpiryReport after;
  bool was_any_due = true;
};
RenewReport renew_certificates(const World& world, const RenewRequest& request);

}  // namespace etcdboot::phases
