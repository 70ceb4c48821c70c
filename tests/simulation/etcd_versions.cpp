// How the fake etcd's cluster and storage versions move.
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

bool is_storage_due(const Etcd& etcd) { return etcd.pod->version.minor >= 6 && etcd.state.storage != etcd.state.minor; }

}  // namespace

std::optional<Entry> Raft::version_change(const Etcd& leader) const {
  if (!leader.is_leader() || !has_quorum(leader)) return std::nullopt;
  const auto& state = leader.state;
  std::vector<std::uint64_t> minors;
  for (const auto& etcd : running_) {
    if (leader_of(*etcd).get() == &leader) minors.push_back(static_cast<std::uint64_t>(etcd->pod->version.minor));
  }
  if (minors.empty() || (minors.size() != state.members.size() && state.minor != 0)) return std::nullopt;
  const auto [oldest, newest] = std::ranges::minmax(minors);
  if (state.downgrade == 0)
    return oldest > state.minor ? std::optional(Entry{Entry::Kind::version, oldest}) : std::nullopt;
  if (newest == state.downgrade) return Entry{Entry::Kind::downgrade, 0};
  // A member that has gone back too early keeps the version up for good.
  const bool lowers = state.minor > state.downgrade && oldest > state.downgrade;
  return lowers ? std::optional(Entry{Entry::Kind::version, state.downgrade}) : std::nullopt;
}

// etcd looks every 4 s.
void Raft::watch_versions(Etcd& etcd) {
  if (etcd.will_check_versions || (!is_storage_due(etcd) && !version_change(etcd))) return;
  etcd.will_check_versions = true;
  world_.scheduler.after(world_.random.between(100ms, 4s), [this, process = etcd.process] {
    const auto member = find(process);
    if (!member) return;
    member->will_check_versions = false;
    if (is_storage_due(*member)) {
      member->state.storage = member->state.minor;
      member->database->content = database_bytes(member->state, member->committed);
    }
    if (const auto change = version_change(*member)) {
      if (change->kind == Entry::Kind::version && change->subject < member->state.minor)
        ++world_.counts["a cluster version is lowered"];
      propose(*member, *change);
    }
    watch_versions(*member);
  });
}

}  // namespace etcdboot::sim
