#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// All that is wrong on this node and in its cluster, worst first. It changes nothing.
Findings doctor(const World& world, const ClusterTarget& target, const Controls& controls);

}  // namespace etcdboot::phases
