#pragma once

#include "phases/engine/executor.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// Moves leadership away from `member` if it leads. Whether the other members can reach each other shows only once one
/// of them leads, so `check`, if given, runs after the move, and its findings refuse.
void hand_over_leadership(Executor& executor, const cluster::Survey& survey, etcd::Id member,
                          const std::function<Findings(const cluster::Survey&, etcd::Id)>& check);
/// How long to wait for a change of membership to be confirmed: etcd refuses one for 5 s after a voter connects.
Duration membership_patience(const Executor& executor);

}  // namespace etcdboot::phases
