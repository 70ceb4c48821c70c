#pragma once

#include "phases/engine/controls.hpp"
#include "phases/reset/plan.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct ResetRequest {
  ConfigSources config;
  ClusterTarget target;
  Controls controls;
  Clearing clearing;
  /// Whether to leave the member list alone.
  bool is_local = false;
};
struct ResetReport {
  Strings set_aside = {};
  Strings deleted = {};
  /// The keys, snapshots and backups that a purge has not deleted.
  Strings left = {};
};
ResetReport reset(const World& world, const ResetRequest& request);

}  // namespace etcdboot::phases
