#pragma once

#include "phases/engine/executor.hpp"
#include "phases/reset/plan.hpp"

namespace etcdboot::phases {

struct Cleared {
  Strings set_aside = {};
  Strings deleted = {};
};

/// What a purge may delete: those of the `noted` paths that are still there, and what lies aside in the data folder.
Strings find_set_aside(const World& world, const member::Spec& member, Strings noted);
/// Stops the member, and sets aside its data, certificates and state.
Cleared clear_node(Executor& executor, const NodeView& node, const member::Spec& member, const Clearing& clearing,
                   const ResetPlan& plan);
std::unique_ptr<Operation> resume(Executor& executor, const node::ResetRecord& record);

}  // namespace etcdboot::phases
