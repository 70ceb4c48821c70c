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
  /// The cluster as the pass has left it. It lists no member if it could not be asked.
  cluster::Survey survey = {};
};

/// A node after a pass, in Prometheus' text format.
std::string metrics_page(const NodeView& node, const node::Upkeep& upkeep, const PassOutcome& outcome);

}  // namespace etcdboot::phases
