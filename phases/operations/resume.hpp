#pragma once

#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

/// The operation that a journal is the record of. Every command gives this to its executor.
std::unique_ptr<Operation> resume_operation(Executor& executor, const node::Journal& journal);

}  // namespace etcdboot::phases
