#pragma once

#include "phases/apply/plan.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// Takes a member to its new definition, certificates and peer URLs; or back, if it does not become healthy.
/// `snapshot` is the file that was saved before an upgrade, or "".
void change_member(Executor& executor, const Locked<ChangePlan>& locked, const std::string& snapshot);
std::unique_ptr<Operation> resume(Executor& executor, const node::ApplyRecord& record);

}  // namespace etcdboot::phases
