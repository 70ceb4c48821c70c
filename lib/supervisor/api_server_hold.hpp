#pragma once

#include "lib/diag/clock.hpp"
#include "lib/diag/finding.hpp"

namespace etcdboot::supervisor {

class ApiServer;
class Supervisor;

/// Keeps this host's Kubernetes API server stopped while etcd restarts. The hold is recorded on disk, so any later
/// command can end it, and the executor always does. On a host with no API server, every call does nothing.
class ApiServerHold {
 public:
  ApiServerHold(ApiServer& api_server, const Supervisor& supervisor)
      : api_server_(api_server), supervisor_(supervisor) {}

  /// Call it when the cluster is about to serve nothing until this member is back. It stops the API server if that
  /// would delay the member's start, which only a static pod's can be. A pod's quick restart may also take the hold.
  void hold_for_outage();
  /// Stops the API server whatever runs the member, since it reads etcd's CAs only as it starts.
  void hold_for_new_ca();
  /// Brings the API server back, and waits up to `patience` for it to be ready. A failure is only a warning.
  void release(Duration patience);
  /// One finding while the API server is held back, by this command or by any other.
  Findings findings() const;

 private:
  ApiServer& api_server_;
  const Supervisor& supervisor_;
};

}  // namespace etcdboot::supervisor
