#pragma once

#include "phases/up/plan.hpp"

/// How the data on a node stands to the other copies, for `up`.
namespace etcdboot::phases {

/// The cluster that this node is to be in: that of its data, unless another cluster has taken over; or that of the
/// slots; or 0. Sorts `running` into the view, and drops the answers of superseded members from the view.
etcd::Id choose_cluster(UpView& view, std::vector<RunningCopy> running);
/// Checks that the data here and all that answers in the slots are one cluster, or can become one.
Findings check_one_copy(const UpView& view);
/// Why the data here is to be set aside, or "". Only a quorum can say so.
std::string why_data_is_spent(const UpView& view);
/// Checks that data which no quorum has judged could not serve beside the slots, or vote with a stale log.
Findings check_may_start(const UpView& view);
/// Checks that nothing on this empty node, or in its inventory, shows a cluster that a founding would replace.
Findings check_may_found(const UpView& view);

}  // namespace etcdboot::phases
