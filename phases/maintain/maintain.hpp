#pragma once

#include "phases/engine/controls.hpp"
#include "phases/rollout/check.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

struct MaintainRequest {
  Controls controls;
  /// Whether the pass may restart the member.
  bool applies = false;
  /// Whether more passes follow while the database fills fast.
  bool stays = false;
  /// The file to write for node-exporter; or "".
  std::string metrics_file = {};
};

struct MaintainReport {
  /// The tasks that had work to do, and did it.
  Strings done = {};
  ConfigState config = ConfigState::unknown;
  /// The date of the cluster's newest snapshot, or 0.
  std::time_t newest_backup = 0;
  /// The subject of each failure is the name of its task.
  Findings failures = {};
};

/// Runs one pass, or more if it stays. A task that fails stops no other task.
MaintainReport maintain(const World& world, const MaintainRequest& request);

}  // namespace etcdboot::phases
