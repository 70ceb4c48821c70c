#pragma once

#include "phases/up/plan.hpp"

/// How the data on a node stands to the other copies, for `up`.
namespace etcdboot::phases {

/// The cluster that this node is to be in: its data's, unless another has taken over; or that of the slots; or 0. It
/// sorts `running` into the view, and takes the answers of superseded members out of that.
etcd::Id choose_cluster(UpView& view, std::vector<RunningCopy> running);

/// The data here and all that answers in the slots are one cluster, or nothing stands in the way of that.
Findings check_one_copy(const UpView& view);
/// Why the data here is to be set aside, or "". Only a quorum can say so.
std::string why_data_is_spent(const UpView& view);

/// Data that no quorum has judged could not serve beside the slots, or vote with what they have outgrown.
Findings check_may_start(const UpView& view);
/// Nothing on this empty node, or in its inventory, speaks of a cluster that a founding would replace.
Findings check_may_found(const UpView& view);

}  // namespace etcdboot::phases
