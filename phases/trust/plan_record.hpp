#pragma once

#include "phases/engine/plan.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// All that a new record is worked out from. For a record that is published, this is read under the cluster's lock.
struct TrustBasis {
  NodeView node;
  cluster::Survey survey = {};
  /// The shared view, with this node's own report and without the stored config.
  SharedView shared = {};
  etcd::KeyValue stored_config = {};
};

struct TrustPlan : Plan<OnlyStep> {
  TrustBasis basis;
  /// The signed record to publish. Its order is 0 if there is nothing to publish.
  cluster::Trust next = {};
  /// The stored config signed by this node, if `next` would void its present signature.
  std::optional<cluster::Upload> signed_again = {};
  /// For a rotation that starts: the key of the new CA.
  std::string new_key = {};
};

/// Gives `next` its order and its list, and signs it with the CA keys of this node that count for it. Nothing unless
/// the other nodes would then take it.
std::optional<cluster::Trust> signed_successor(const NodeView& node, const cluster::Trust& before, cluster::Trust next,
                                               std::uint64_t revision);
/// Completes `draft` to the plan that publishes `next`. Throws a preflight Error if this node lacks the key for it.
TrustPlan plan_trust(TrustBasis basis, const cluster::Trust& next, Plan<OnlyStep> draft);

}  // namespace etcdboot::phases
