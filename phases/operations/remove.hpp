#pragma once

#include "phases/decide/leave.hpp"
#include "phases/engine/executor.hpp"
#include "phases/observe/cluster.hpp"

namespace etcdboot::phases {

/// Removes a member under the lock, moving leadership first. It returns once a voter with quorum confirms that the
/// member is gone, and refuses if the rest would have none. A remove is one step, and needs no journal.
void take_member_out(Executor& executor, ClusterAccess& access, const etcd::Member& member);
/// Moves leadership away from `member` if it has it, and says so.
void hand_over_leadership(const World& world, const etcd::Client& client, const cluster::Survey& survey,
                          etcd::Id member);
/// How long to wait for a change of membership to be confirmed: etcd refuses one for 5 s after a voter connects.
Duration membership_patience(const Executor& executor);

}  // namespace etcdboot::phases
