#pragma once

#include "phases/rollout/check.hpp"

namespace etcdboot::phases {

struct PassOutcome {
  ConfigState config = ConfigState::unknown;
  std::time_t newest_backup = 0;
  Strings tasks = {};
  /// The subject of each is one of the `tasks`.
  Findings failures = {};
  Findings standing = {};
};

/// A node after a pass, in Prometheus' text format.
std::string metrics_page(const NodeView& node, const node::Upkeep& upkeep, const PassOutcome& outcome);

}  // namespace etcdboot::phases
