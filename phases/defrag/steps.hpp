#pragma once

#include "phases/defrag/plan.hpp"
#include "phases/engine/executor.hpp"

/// Each of these is one call that etcd carries out whole, so none needs a journal.
namespace etcdboot::phases {

/// Drops all history before the present revision.
void compact_history(const Executor& executor, etcd::Client& client);
/// Returns the database's size afterwards, once the member serves again.
std::uint64_t defragment(const Executor& executor, etcd::Client& member, OldRevisions old_revisions);

}  // namespace etcdboot::phases
