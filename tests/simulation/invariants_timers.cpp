// The invariants of `maintain`, which has nobody to ask.

#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/text/path.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

// The member serves, and a pass that has no unfinished work to settle is about to stop it.
void Invariants::check_timed_restart(const Process& process, const Etcd& etcd, const Pod* next) {
  ++world_.counts["timer restarts a member"];
  if (!process.command.has("--apply")) fail(process, "only --apply restarts", "it stops its member");
  if (cluster_.voters() < 3)
    fail(process, "a timer causes no outage", fmt::format("it stops one of {} voters", cluster_.voters()));
  if (next == nullptr || !next->crashes) return;

  ++world_.counts["timer tries a config that kills etcd"];
  const auto config = etcd.state.get(cluster::config_key).revision;
  // A try that a fault has cut short gives no verdict, and a member that is gone takes its verdict along.
  const bool has_verdict =
      bad_try_.config_revision == config && world_.disturbed_at < bad_try_.at && cluster_.is_voter(bad_try_.member);
  if (has_verdict) fail(process, "a bad config stops at the first node", "it tries one that has failed");
  bad_try_ = {config, etcd.member_id, world_.now()};
}

void Invariants::check_timed_stall(const Process& process, const Etcd& etcd, const std::string& method) {
  if (process.command.verb != "maintain" || runs_[process.id].has_old_work || !is_calm(process)) return;
  if (method == "Maintenance/Defragment") {
    ++world_.counts["timer defragments"];
    if (etcd.is_leader() || cluster_.voters() < 3)
      fail(process, "a timer causes no outage", "it defragments the leader, or one of two voters");
  }
  if (method != "Maintenance/MoveLeader") return;
  const auto config = cluster::unverified_config(etcd.state.get(cluster::config_key).value);
  const auto wanted = text::cut(text::cut(config, "max-snapshots").after, "\"").after;
  for (const auto& other : world_.raft.running()) {
    const bool lacks_it =
        !wanted.empty() && !text::has(other->pod->text, "max-snapshots=" + text::cut(wanted, "\"").before);
    if (other.get() != &etcd && cluster_.is_voter(other->member_id) && lacks_it && world_.raft.is_in_quorum(*other))
      fail(process, "the leader goes last",
           "it gives up its leadership before " + other->node->name + " has the config");
  }
}

void Invariants::before_snapshot_goes(const Process& process, const std::string& path) {
  ++world_.counts["timer prunes a snapshot"];
  const auto& disk = process.node.disk;
  const auto name = path::base_name(path);
  const auto owner = [](const std::string& each) { return text::cut(each, "Z-").after; };
  const auto is_successor = [&](const std::string& other) { return other > name && owner(other) == owner(name); };
  if (std::ranges::none_of(disk.list(backup_folder), is_successor))
    fail(process, "the newest snapshot stays", "it deletes " + name);
}

void Invariants::check_rollout(const std::vector<ProcessPointer>& passes, const std::string& flag, Duration began) {
  if (world_.disturbed_at >= began) return;
  std::set<std::size_t> current;
  for (const auto& pass : passes) {
    if (!text::has(pass->output, R"("config": "current")")) continue;
    current.insert(pass->node.index);
    const auto pod = pass->node.pod();
    if (pod && !text::has(pod->text, flag))
      fail(*pass, "a member that is current has the config", "its manifest lacks " + flag);
  }
  if (current.size() >= 3 && current.size() == cluster_.voters()) ++world_.counts["timer rollout reaches every voter"];
}

}  // namespace etcdboot::sim
