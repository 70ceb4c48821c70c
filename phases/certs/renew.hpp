#pragma once

#include "phases/certs/expiry.hpp"
#include "phases/engine/controls.hpp"

namespace etcdboot::phases {

struct RenewRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  /// The certificates to renew; all of them if this is empty.
  Strings names;
  /// If set, only the named certificates that expire this soon are renewed.
  std::optional<Duration> within = {};
  /// Whether a timer asks. A timer leaves unfinished work alone, and sends its own report.
  bool is_timed = false;
};
struct RenewReport {
  ExpiryReport after;
  bool was_any_due = true;
};
RenewReport renew_certificates(const World& world, const RenewRequest& request);

}  // namespace etcdboot::phases
