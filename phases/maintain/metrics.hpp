#pragma once

#include "phases/rollout/check.hpp"

namespace etcdboot::phases {

/// The parts of a pass of `maintain`, each of which may fail alone.
inline constexpr std::array upkeep_tasks{"unfinished", "certificates", "cluster", "trust",
                                         "config",     "defrag",       "backup",  "report"};

/// A node after a pass, in Prometheus' text format. The subject of each failure is its task.
std::string metrics_page(const NodeView& node, const node::Upkeep& upkeep, ConfigState config,
                         std::time_t newest_backup, const Findings& failures);

}  // namespace etcdboot::phases
