#pragma once

#include "phases/engine/executor.hpp"
#include "phases/join/plan.hpp"

namespace etcdboot::phases {

/// Clears the way if the plan replaces a member; then adds a learner, starts it and promotes it. Until the promote is
/// sent that can be undone; after that it only goes on.
void join_cluster(Executor& executor, Locked<JoinPlan>& locked);
std::unique_ptr<Operation> resume(Executor& executor, const node::JoinRecord& record);

}  // namespace etcdboot::phases
