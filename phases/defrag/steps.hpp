#pragma once

#include "phases/defrag/plan.hpp"
#include "phases/engine/executor.hpp"

/// Each of these is one call that etcd carries out whole, so none needs a journal.
namespace etcdboot::phases {

/// Drops all history before `revision`. It is no failure if that is gone already.
void compact_history(const Executor& executor, etcd::Client& client, std::uint64_t revision);

/// A compaction goes on in the background on followers, and frees pages as it goes.
void await_compaction(const Executor& executor, etcd::Client& member);

/// Moves leadership away from the member first. Returns the database's size afterwards, once the member serves again.
std::uint64_t defragment(Executor& executor, const cluster::Survey& survey, const cluster::MemberHealth& health);

}  // namespace etcdboot::phases
