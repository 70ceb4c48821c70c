#include "phases/defrag/steps.hpp"

#include <fmt/core.h>

#include "phases/steps/leadership.hpp"

namespace etcdboot::phases {
namespace {

// etcd reports no progress while it compacts or defragments.
Duration work_limit(const Executor& executor) { return std::max<Duration>(executor.timeout(), 15min); }

}  // namespace

void compact_history(const Executor& executor, etcd::Client& client, std::uint64_t revision) {
  try {
    client.compact(revision, work_limit(executor));
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::compacted) throw;
  }
  executor.world.events.step(fmt::format("dropped the history before revision {}", revision));
}

void await_compaction(const Executor& executor, etcd::Client& member) {
  std::uint64_t in_use = UINT64_MAX;
  // A client may write all the while, so the figure need never be steady.
  const auto has_stopped_falling = [&] {
    const auto before = std::exchange(in_use, member.status().database_in_use);
    return in_use >= before;
  };
  poll_until(executor.world.clock, executor.world.events, "the compaction to end", executor.timeout(),
             has_stopped_falling, 300ms);
}

std::uint64_t defragment(Executor& executor, const cluster::Survey& survey, const cluster::MemberHealth& health) {
  hand_over_leadership(executor, survey, health.member.id, nullptr);
  auto member = executor.observer.client().at({health.endpoint});
  member.defragment(work_limit(executor));
  etcd::retrying(member, executor.timeout(), [&] { return member.get("health"); });
  return member.status().database_size;
}

}  // namespace etcdboot::phases
