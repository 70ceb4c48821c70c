#pragma once

#include "phases/engine/plan.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

/// What a reset does on the node itself.
struct Clearing {
  bool keeps_ca = false;
  /// Whether to delete the files instead of setting them aside.
  bool purges = false;
};

struct ResetView {
  /// The node, with the data of its member, or else of the member that the config describes.
  NodeView node;
  Clearing clearing = {};
  /// Whether the member list is to be left alone.
  bool is_local = false;
  /// Why nothing can be written beside the node's state, or "".
  std::string state_fault = {};
  /// For a purge: what earlier commands have set aside, and is still there.
  Strings set_aside = {};
  /// The CA keys that would be lost to a cluster which lives on.
  std::vector<pki::Pair> last_keys = {};
  bool has_timer = false;
};

struct ResetPlan : Plan<OnlyStep> {
  /// Whether the member must first leave its cluster, which has a plan of its own under the lock.
  bool leaves = false;
  /// Whether a quorum will have confirmed by then that the member is not listed. If not, any other command starts it
  /// again for as long as its data is in place.
  bool has_left = false;
};
ResetPlan plan_reset(const ResetView& view);

}  // namespace etcdboot::phases
