#include "phases/defrag/steps.hpp"

#include <fmt/core.h>

namespace etcdboot::phases {
namespace {

// etcd reports no progress while it compacts or defragments.
Duration work_limit(const Executor& executor) { return std::max<Duration>(executor.timeout(), 15min); }

}  // namespace

void compact_history(const Executor& executor, etcd::Client& client) {
  const auto revision = client.status().revision;
  try {
    client.compact(revision, work_limit(executor));
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::compacted) throw;
  }
  executor.world.events.step(fmt::format("dropped the history before revision {}", revision));
}

std::uint64_t defragment(const Executor& executor, etcd::Client& member, OldRevisions old_revisions) {
  // A compaction goes on in the background on followers, and frees pages as it goes.
  std::uint64_t in_use = UINT64_MAX;
  const auto is_steady = [&] {
    const auto before = std::exchange(in_use, member.status().database_in_use);
    return before == in_use;
  };
  if (old_revisions == OldRevisions::drop)
    poll_until(executor.world.clock, executor.world.events, "the compaction to end", executor.timeout(), is_steady,
               300ms);
  member.defragment(work_limit(executor));
  etcd::retrying(member, executor.timeout(), [&] { return member.get("health"); });
  return member.status().database_size;
}

}  // namespace etcdboot::phases
