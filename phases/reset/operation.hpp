#pragma once

#include "phases/engine/executor.hpp"
#include "phases/reset/plan.hpp"

namespace etcdboot::phases {

struct Cleared {
  Strings set_aside = {};
  Strings deleted = {};
};

/// Stops the member, and sets aside its data, certificates and state. `has_left` is whether a quorum has confirmed that
/// it is not listed; if not, any other command starts it again for as long as its data is in place.
Cleared clear_node(Executor& executor, const NodeView& node, const member::Spec& member, const Clearing& clearing,
                   bool has_left);
std::unique_ptr<Operation> resume(Executor& executor, const node::LeaveRecord& record);

}  // namespace etcdboot::phases
