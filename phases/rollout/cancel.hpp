#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// `rollout cancel-downgrade`. Every member keeps the release that it runs.
void cancel_enabled_downgrade(const World& world, const ClusterTarget& target, const Controls& controls);

}  // namespace etcdboot::phases
