#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// `rollout wait`: returns the members once each is healthy and has the stored config and the record of trust. Throws
/// if one cannot get there.
cluster::Survey await_rollout(const World& world, const ClusterTarget& target, const Controls& controls);

}  // namespace etcdboot::phases
