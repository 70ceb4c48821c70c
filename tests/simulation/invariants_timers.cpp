// The invariants of `maintain`, which has nobody to ask.

#include <fmt/core.h>

#include "lib/backup/names.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/pki/certificate.hpp"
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

void Invariants::check_defragment(const Process& process, const Etcd& etcd) {
  check_lock(process, etcd, "defragments");
  if (world_.disturbed_at >= process.started_at) return;
  if (etcd.node == &process.node && process.node.is_data_disk_tight)
    fail(process, "no defragmentation without room", "it begins one on its own full disk");
  const auto can_lead = [&](const EtcdPointer& other) {
    return other.get() != &etcd && cluster_.is_voter(other->member_id) && world_.raft.is_in_quorum(*other);
  };
  if (etcd.is_leader() && was_quiet_for(process) && runs_[process.id].is_alone &&
      std::ranges::any_of(world_.raft.running(), can_lead))
    fail(process, "leadership moves first", "it defragments the leader");
}

// A member in a quorum of two or more can ask another for the time, unless all have left their listed addresses.
void Invariants::check_dates(const Process& process) {
  if (process.clock_jump == 0s) return;
  ++world_.counts["command runs under a wrong clock"];
  const auto& run = runs_[process.id];
  const auto& pem = process.node.disk.content(peer_certificate);
  const auto age = world_.date() - pki::Certificate::first_in(pem).not_before;
  const bool is_misdated = !text::has(run.certificates, pem) && (age < 0 || age > 12h / 1s);
  const auto is_open = [](Ports blocked) { return blocked == no_port; };
  const auto can_be_asked = [&](const Member& member) {
    const auto* node = world_.reach(process.node, member.peer_urls.front());
    return !member.is_learner && node != nullptr && node != &process.node;
  };
  if (is_misdated && run.was_well && !run.had_expired && std::ranges::any_of(cluster_.members, can_be_asked) &&
      !process.command.has("--invite") && world_.disturbed_at < process.started_at && !world_.is_dns_down &&
      std::ranges::all_of(process.node.blocked, is_open))
    fail(process, "a wrong clock dates no certificate", "it has renewed the peer certificate");
}

void Invariants::check_timed_stall(const Process& process, const Etcd& etcd, const std::string& method) {
  if (process.command.verb != "maintain" || runs_[process.id].has_old_work || !is_calm(process)) return;
  if (method == "Maintenance/Defragment") {
    ++world_.counts["timer defragments"];
    if (cluster_.voters() < 3) fail(process, "a timer causes no outage", "it defragments one of two voters");
  }
  if (method != "Maintenance/MoveLeader" || etcd.node->is_fragmented) return;
  // A leader goes first if another node cannot restart because of it. That node names it as the cluster lists it,
  // which under SRV discovery is not as its pod does.
  const auto* own = etcd.state.find(etcd.member_id);
  const auto listed = (own != nullptr ? own->peer_urls : etcd.pod->peer_urls).front().str();
  const auto is_blamed_on = [&](const Node& other) {
    const auto upkeep = other.disk.content("/var/lib/etcdboot/upkeep.json");
    return text::has(upkeep, "refused") && text::has(upkeep, listed);
  };
  if (std::ranges::any_of(world_.nodes, is_blamed_on)) return;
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
  const auto& disk = process.node.disk;
  const auto name = path.substr(std::string_view(backup_folder).size() + 1);
  const auto has = [&](const std::string& each) { return disk.has(path::join(backup_folder, each)); };
  if (const auto file = backup::signed_name(name); !file.empty() && has(file))
    fail(process, "a signature outlasts its file", "it deletes " + name);
  if (const auto segment = backup::Segment::parse(name)) {
    ++world_.counts["timer prunes a segment"];
    const auto is_after_it = [&](const std::string& other) {
      const auto next = backup::Snapshot::parse(other);
      return next && next->history == segment->history && next->time > segment->time &&
             has(backup::signature_name(other));
    };
    if (std::ranges::none_of(disk.list(backup_folder), is_after_it))
      fail(process, "pruning keeps the chain whole", "it deletes " + name);
  }
  const auto old = backup::Snapshot::parse(name);
  if (!old) return;
  ++world_.counts["timer prunes a snapshot"];
  const auto is_successor = [&](const std::string& other) {
    const auto next = backup::Snapshot::parse(other);
    return next && other > name && next->history == old->history &&
           (has(backup::signature_name(other)) || !has(backup::signature_name(name)));
  };
  if (std::ranges::none_of(disk.list(backup_folder), is_successor))
    fail(process, "the newest signed snapshot stays", "it deletes " + name);
}

void Invariants::check_store(Node& node) {
  const auto names = node.disk.list(path::join(backup_folder, "trust"));
  for (const auto& name : names) {
    const auto snapshot = backup::Snapshot::parse(backup::signed_name(backup::trust_folder + name));
    if (!snapshot || !node.disk.has(path::join(backup_folder, snapshot->name()))) continue;
    const auto is_its_record = [&](const std::string& other) {
      const auto file = backup::TrustFile::parse(backup::signed_name(backup::trust_folder + other));
      return file && file->history == snapshot->history && node.disk.has(path::join(backup_folder, file->name()));
    };
    ++world_.counts["a signed snapshot has its record"];
    if (std::ranges::none_of(names, is_its_record))
      world_.fail("a store is enough alone", node.name + " has no signed record for " + snapshot->name());
  }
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
