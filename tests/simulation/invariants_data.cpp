// The invariants of histories, writes and the files that hold them.
#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

bool is_member_dir(const std::string& folder) {
  return folder.ends_with("/member") && contains(data_dirs, path::parent(folder));
}

bool holds_open_database(const Inode& inode) {
  const auto is_open = [](const auto& entry) {
    return (entry.first == "db" && entry.second->holder != 0) || holds_open_database(*entry.second);
  };
  return std::ranges::any_of(inode.names, is_open);
}

bool is_order(const Process& process) {
  const auto& command = process.command;
  // A restore asks only where a member runs.
  return command.refounds() && (command.form == Command::Form::confirmed ||
                                (command.verb == "snapshot restore" && command.may_change() && !process.has_asked));
}

}  // namespace

std::string FileChange::str() const {
  static const std::array<std::string, 5> verbs{"writes ", "makes ", "makes ", "renames ", "removes "};
  return verbs.at(static_cast<std::size_t>(kind)) + path + (target.empty() ? "" : " to " + target);
}

bool Invariants::is_voters(const std::optional<Wal>& wal) const {
  return wal && wal->cluster_id == cluster_id_ && cluster_.is_voter(wal->member_id) && !wal->log.empty();
}

bool Invariants::is_remembered() const {
  return std::ranges::any_of(
      hosts_, [&](const auto& host) { return founders.contains(host.first) && host.second.remembers_cluster; });
}

void Invariants::begin(const Etcd& leader) {
  const auto history = leader.state.history;
  const auto& name = leader.node->name;
  if (ended_.contains(history)) {
    world_.fail(leader.cluster_id == cluster_id_ ? "one cluster id has one history" : "no write is lost",
                name + " serves a history that a restore or recovery has replaced");
  } else if (cluster_.history != 0 && !ordered_.contains(history)) {
    if (is_remembered()) world_.fail("a cluster is founded only once", name + " has founded the cluster a second time");
    world_.fail("", "a second founding, by founders that had all lost their disks");
  }
  if (cluster_.history != 0) ended_.insert(cluster_.history);
  acknowledged_ = leader.state.writes;
  cluster_id_ = leader.cluster_id;
  cluster_index_ = 0;
}

void Invariants::check_same_data(const Etcd& leader) {
  const auto is_same_key = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.revision == b.second.revision;
  };
  const auto& wanted = leader.state;
  for (const auto& etcd : world_.raft.running()) {
    const auto& own = etcd->state;
    if (etcd->leader != leader.process || etcd->committed != leader.committed) continue;
    if (own.writes != wanted.writes || own.revision != wanted.revision ||
        !std::ranges::equal(own.keys, wanted.keys, is_same_key))
      world_.fail("the members have the same data", etcd->node->name + " differs from " + leader.node->name);
  }
}

// This etcd serves beside the history that has replaced it, and is about to be stopped.
void Invariants::check_rival_stays(const Process& process, const Etcd& etcd) {
  const auto since = rival_since_.find(etcd.state.history);
  if (process.command.verb == "up" && since != rival_since_.end() && since->second < process.started_at &&
      is_calm(process))
    fail(process, "up stops no rival cluster", "it stops a member of a cluster that has taken writes of its own");
}

void Invariants::on_serving(const Etcd& leader) {
  if (!leader.pod->restarts || (has_ended(leader) && may_return_.contains(leader.state.history))) return;
  if (leader.state.history != cluster_.history) begin(leader);
  if (const auto lost = acknowledged_ & ~leader.state.writes; lost.any())
    world_.fail("no write is lost",
                fmt::format("{} serves without {} acknowledged writes", leader.node->name, lost.count()));
  if (leader.committed == cluster_index_) return;
  const bool is_one_write = leader.committed == cluster_index_ + 1 && leader.log.back()->kind == Entry::Kind::write;
  cluster_index_ = leader.committed;
  check_same_data(leader);
  if (!is_one_write) cluster_ = leader.state;
  for (const auto& etcd : world_.raft.running()) {
    if (etcd->leader != leader.process || !etcd->is_ready) continue;
    hosts_[etcd->node->index].remembers_cluster = true;
    hosts_[etcd->node->index].served = cluster_.history;
  }
}

void Invariants::on_old_volume(const Node& node) {
  on_wipe(node, false);
  hosts_[node.index].has_old_volume = true;
}

void Invariants::on_acknowledged(const Etcd& etcd, std::size_t write) {
  if (has_ended(etcd)) {
    rival_since_.try_emplace(etcd.state.history, world_.now());
    ++world_.counts["client writes acknowledged by a rival"];
    return;
  }
  acknowledged_.set(write);
  ++world_.counts["client writes acknowledged"];
}

void Invariants::on_lost_log(const Etcd& etcd) {
  if (hosts_[etcd.node->index].has_lost_data || abandoned_.contains(etcd.member_id)) return;
  world_.fail("no member starts on older data", etcd.node->name + " was started with less than it had acknowledged");
}

void Invariants::on_wipe(const Node& node, bool is_whole) {
  auto& host = hosts_[node.index];
  if (is_whole) host = {};
  host.has_lost_data = true;
}

void Invariants::before_data_leaves(Process& process, const FileChange& change) {
  auto& run = runs_[process.id];
  auto& host = hosts_[process.node.index];
  const auto& node = process.node;
  const auto wal = node.wal_in(change.path);
  run.has_changed_member = true;
  host.remembers_cluster = false;
  if (const auto pod = node.pod(); pod && pod->data_dir == path::parent(change.path))
    fail(process, "data moves only while etcd cannot run", change.str() + " with the manifest in place");
  if (change.kind == FileChange::Kind::remove && wal && !wal->log.empty() && !process.command.has("--purge"))
    fail(process, "data is set aside, never deleted", change.str());
  const bool is_given_up =
      is_order(process) || host.may_finish_refounding || (wal && abandoned_.contains(wal->member_id));
  if (is_voters(wal) && !is_given_up) fail(process, "a voter keeps its data", change.str());
}

void Invariants::before_data_arrives(const Process& process, const std::string& source) {
  const auto wal = process.node.wal_in(source);
  const auto state = wal ? wal->committed_state() : State();
  const auto& host = hosts_[process.node.index];
  runs_[process.id].has_changed_member = true;
  if (state.history == 0 || state.history == cluster_.history) return;
  const bool is_staged = !text::has(source, "aside");
  if (!is_staged) {
    // A node that missed a recovery elsewhere holds an ended history, and may have it back.
    if (ended_.contains(state.history) && host.served == cluster_.history)
      fail(process, "no rollback undoes a write", "it puts back data that later data has served in place of");
    return;
  }
  if (!is_order(process) && !host.may_finish_refounding)
    fail(process, "an interrupted restore needs a new yes",
         "it installs the data of a restore or recovery that was cut short");
  ordered_.insert(state.history);
  if (wal->cluster_id == cluster_id_)
    fail(process, "one cluster id has one history", "it gives a new history the old cluster's id");
  if (process.command.verb != "recover") return;
  if ((host.kept & ~state.writes).any())
    fail(process, "no write is lost", "it recovers from an older copy of the data");
  const auto alive = std::ranges::count_if(world_.raft.running(), [&](const EtcdPointer& etcd) {
    return etcd->node != &process.node && etcd->state.history == cluster_.history &&
           cluster_.is_voter(etcd->member_id) && etcd->started_at < process.started_at;
  });
  if (static_cast<std::size_t>(alive) >= cluster_.majority() && !may_return_.contains(cluster_.history))
    fail(process, "no recovery beside a live majority", fmt::format("{} other voters run", alive));
}

void Invariants::before_change(Process& process, const FileChange& change) {
  using Kind = FileChange::Kind;
  if (process.command.form == Command::Form::rooted && change.path.starts_with(copy_root)) return;
  // What is in the store must be unpacked before anything can be said of it.
  if (contains(Strings{"snapshot restore", "snapshot export", "keys restore"}, process.command.verb) &&
      change.path.starts_with("/var/tmp"))
    return;
  check_may_change(process, change.str());
  auto& run = runs_[process.id];
  const auto& disk = process.node.disk;
  const bool goes = change.kind == Kind::rename || change.kind == Kind::remove;
  if (const auto file = disk.find(change.path); goes && file && holds_open_database(*file))
    fail(process, "data moves only while etcd cannot run", change.str() + " under a running etcd");
  if (goes && change.path.starts_with(pki_folder)) check_members_can_meet(process);
  if (goes && is_member_dir(change.path)) before_data_leaves(process, change);
  if (change.kind == Kind::remove && change.path.starts_with(backup_folder)) before_snapshot_goes(process, change.path);
  if (is_member_dir(change.target)) before_data_arrives(process, change.path);
  if (change.path == member_manifest) before_manifest_changes(process, change.file ? change.file->content : "");
  if (change.target == member_manifest) before_manifest_changes(process, disk.content(change.path));
  if (!goes || change.path != journal_file) return;
  run.has_old_work = run.has_touched_manifest = false;
  const auto pod = process.node.pod();
  run.was_sealed = run.was_sealed && pod && pod->is_sealed();
}

}  // namespace etcdboot::sim
