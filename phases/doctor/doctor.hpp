#pragma once

#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// All that is wrong on this node and in its cluster, worst first. It changes nothing.
Findings doctor(const World& world, const ClusterTarget& target, Duration timeout);

}  // namespace etcdboot::phases
