#pragma once

#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

/// Restarts a founder, under the lock, so that it exits on an empty disk. Once it is stopped there is no way back.
void seal_founder(Executor& executor, const member::Spec& installed);
std::unique_ptr<Operation> resume(Executor& executor, const node::SealRecord& record);

}  // namespace etcdboot::phases
