#pragma once

#include "phases/engine/controls.hpp"
#include "phases/rollout/check.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

struct MaintainRequest {
  Controls controls;
  /// Whether it may restart the member.
  bool applies = false;
  /// For node-exporter; or "".
  std::string metrics_file = {};
};

struct MaintainReport {
  /// The tasks that had work to do, and did it.
  Strings done = {};
  ConfigState config = ConfigState::unknown;
  /// The date of the cluster's newest snapshot, or 0.
  std::time_t newest_backup = 0;
  /// The subject of each is its task.
  Findings failures = {};
};

/// One pass. A task that fails stops no other.
MaintainReport maintain(const World& world, const MaintainRequest& request);

}  // namespace etcdboot::phases
