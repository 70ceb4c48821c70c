#pragma once

#include "phases/rollout/check.hpp"

namespace etcdboot::phases {

/// A node after a pass, in Prometheus' text format. The subject of each failure is one of the `tasks`.
std::string metrics_page(const NodeView& node, const node::Upkeep& upkeep, ConfigState config,
                         std::time_t newest_backup, const Strings& tasks, const Findings& failures);

}  // namespace etcdboot::phases
