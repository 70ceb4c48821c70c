#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

struct RemovalPlan {
  cluster::Survey survey;
  /// 0 if a quorum confirms that the member is not listed.
  etcd::Id member = 0;
  Decision decision = {};
};
/// `survey` must be confirmed.
RemovalPlan decide_removal(cluster::Survey survey, etcd::Id member);

/// What a reset does on the node itself.
struct Clearing {
  bool keeps_ca = false;
  /// Deletes, where it would otherwise set aside.
  bool purges = false;
};
/// Whether the cluster may list a member for this node.
bool may_be_listed(const NodeView& node);
/// `state_fault` is why nothing can be written beside the node's state, or "".
Decision decide_clearing(const NodeView& node, const DataView& data, const Clearing& clearing, bool leaves,
                         const std::string& state_fault);

}  // namespace etcdboot::phases
