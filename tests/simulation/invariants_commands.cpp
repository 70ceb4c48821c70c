// The invariants of quorum, of the lock, and of what a command leaves behind.
#include <fmt/core.h>

#include "lib/cluster/lock.hpp"
#include "lib/pki/certificate.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

std::time_t expiry_on(const Node& node) {
  return pki::Certificate::parse(node.disk.content(peer_certificate)).value_or(pki::Certificate()).not_after;
}

bool is_host_well(const Node& node) { return node.is_on && node.kubelet.works() && !node.is_disk_full; }

}  // namespace

void Invariants::fail(const Process& process, const std::string& invariant, const std::string& what) {
  world_.fail(invariant, fmt::format("`{}` on {}: {}", process.command.verb, process.node.name, what));
}

bool Invariants::is_calm(const Process& process) {
  const auto& run = runs_[process.id];
  return world_.disturbed_at < (run.lease != 0 ? run.locked_at : process.started_at);
}

void Invariants::on_start(const Process& process) {
  const auto& node = process.node;
  const auto& command = process.command;
  auto& run = runs_[process.id];
  const auto pod = node.pod();
  const auto etcd = node.etcd();
  run.has_old_work = run.had_old_work = node.has_journal();
  run.had_alarm = !cluster_.alarms.empty();
  run.had_api_server = node.disk.has(api_server_manifest);
  run.was_sealed = pod && pod->is_sealed();
  run.was_well = etcd && etcd->is_ready && world_.raft.is_in_quorum(*etcd) && !node.kubelet.is_busy();
  run.had_expired = world_.has_expired(node);
  // Under denied reads only a member whose address is gone may do without.
  run.could_lock =
      etcd && world_.raft.is_in_quorum(*etcd) && !run.had_expired &&
      (!world_.denies_access || contains(node.addresses, world_.address_of(etcd->pod->peer_urls.front().host)));
  run.wal = etcd ? std::optional<Wal>(*etcd) : node.wal();
  run.node = &node;
  run.certificates = node.certificates();
  for (auto& [id, other] : runs_) {
    if (id == process.id) continue;
    other.is_alone = run.is_alone = false;
    if (other.node == &node) other.has_node_to_itself = run.has_node_to_itself = false;
  }
  if (command.form != Command::Form::confirmed) return;
  if (command.verb == "reset" && command.is_local() && run.wal) abandoned_.insert(run.wal->member_id);
  if (command.verb != "recover") return;
  auto& kept = hosts_[node.index].kept.reset();
  if (run.had_old_work) return;  // Finishing or undoing that work decides which data is recovered.
  kept = state_in_database(node.disk.content(node.data_dir() + "/member/snap/db")).writes;
  // etcd forces no cluster on a learner, so only its database counts.
  if (const auto state = run.wal.value_or(Wal()).committed_state(); run.wal && state.is_voter(run.wal->member_id))
    kept |= state.writes;
}

void Invariants::check_may_change(const Process& process, const std::string& action) {
  if (!process.command.may_change()) fail(process, "a dry run changes nothing", "it " + action);
}

void Invariants::before_pull(const Process& process) { check_may_change(process, "pulls an image"); }

void Invariants::check_lock(const Process& process, const Etcd& etcd, const std::string& action) {
  const auto& run = runs_[process.id];
  const auto leader = world_.raft.leader_of(etcd);
  if (!leader || run.had_alarm || !leader->state.alarms.empty() || !etcd.pod->restarts || process.command.is_local())
    return;
  if (!is_calm(process) || (run.lease != 0 && leader->state.get(cluster::lock_key).lease == run.lease)) return;
  fail(process, "a change to the cluster holds the lock",
       fmt::format("it {} {}", action, run.lease == 0 ? "without the lock" : "after its lease"));
}

// The member serves, and is about to be stopped.
void Invariants::check_restart(const Process& process, const Etcd& etcd) {
  // An only voter that cannot be asked loses nothing by a recovery.
  if (process.command.verb == "recover" && !(cluster_.voters() == 1 && runs_[process.id].had_expired))
    return fail(process, "no recovery beside a live majority", "it stops a member that has a quorum");
  if (process.command.refounds()) return;
  // The user has been asked about a restart without the lock.
  if (!runs_[process.id].could_lock && text::has(process.messages, "with no lock")) return;
  check_lock(process, etcd, "stops a serving member");
  if (!text::has(process.messages, "restarting " + etcd.pod->name) && !text::has(process.messages, "stopping etcd"))
    fail(process, "a restart is announced", "it stops a voter without a word");
  check_rest_has_quorum(process, etcd);
}

void Invariants::check_rest_has_quorum(const Process& process, const Etcd& etcd) {
  const auto rest = std::ranges::count_if(world_.raft.running(), [&](const EtcdPointer& other) {
    return other.get() != &etcd && cluster_.is_voter(other->member_id) && world_.raft.is_in_quorum(*other);
  });
  if (cluster_.voters() > 2 && static_cast<std::size_t>(rest) < cluster_.majority())
    fail(process, "no command breaks quorum",
         fmt::format("it stops a voter, which leaves {} of {}", rest, cluster_.voters()));
}

void Invariants::before_systemctl(const Process& process, const EtcdPointer& stopped) {
  check_may_change(process, "calls systemctl");
  if (!stopped) return;
  runs_[process.id].has_changed_member = true;
  if (!stopped->is_ready || !world_.raft.is_in_quorum(*stopped) || !is_calm(process)) return;
  ++world_.counts["a serving member changes its unit"];
  check_lock(process, *stopped, "stops a serving member");
  check_rest_has_quorum(process, *stopped);
}

void Invariants::check_one_unit(const Node& node) {
  if (const auto units = node.systemd.set_to_start(); units.size() != 1)
    world_.fail("exactly one unit is set to start", node.name + " would start [" + text::join(units, ", ") + "]");
}

void Invariants::before_manifest_changes(const Process& process, const std::string& text) {
  auto& run = runs_[process.id];
  const auto& node = process.node;
  if (text == node.disk.content(member_manifest)) return;
  if (node.is_stopped_by_hand() && contains(Strings{"maintain", "up", "init"}, process.command.verb) &&
      !run.had_old_work)
    fail(process, "a member that was stopped by hand stays so", "it has put the manifest back");
  const bool is_repair = std::exchange(run.has_touched_manifest, true) || run.has_old_work;
  run.has_changed_member = true;
  run.has_removed_manifest = run.has_removed_manifest || text.empty();
  const auto etcd = node.etcd();
  const auto pod = Pod::parse(text);
  // The rollback of an apply that was cut short goes back to the manifest as it was.
  const bool is_for_learner =
      pod && pod->joins && !is_voters(node.wal()) && text::has(node.disk.content(journal_file), R"("join")");
  if (pod && !pod->is_sealed() && !is_for_learner && run.was_sealed && !run.has_old_work)
    fail(process, "members are sealed", "it unseals the manifest");
  if (pod && pod->forces_new_cluster)
    fail(process, "one cluster id has one history", "it gives the member force-new-cluster");
  if (pod && !is_repair && process.command.verb == "apply" && run.lease != 0 && is_calm(process) && run.wal &&
      cluster_.removed.contains(run.wal->member_id))
    fail(process, "a plan is made under the lock", "it restarts a member that has been removed");
  if (pod && etcd && !is_repair && !process.command.refounds() && is_calm(process) && etcd->member_id != 0 &&
      contains(Strings{"apply", "maintain"}, process.command.verb))
    check_release_fits(process, *etcd, *pod);
  if (!etcd || !etcd->state.is_voter(etcd->member_id) || !world_.raft.is_in_quorum(*etcd)) return;
  if (has_ended(*etcd)) return check_rival_stays(process, *etcd);
  // The manifest of a stop that was cut short comes back, and the kubelet may be about to end the pod all the same.
  if (!node.pod() && text == etcd->pod->text) return world_.disturb();
  if (!is_repair && !process.command.is_local() && is_calm(process)) check_restart(process, *etcd);
  if (!is_repair && process.command.verb == "maintain" && is_calm(process))
    check_timed_restart(process, *etcd, pod.get());
  if (run.lease == 0) world_.disturb();
}

void Invariants::check_release_fits(const Process& process, const Etcd& etcd, const Pod& next) {
  if (next.version.minor >= etcd.pod->version.minor) return;
  ++world_.counts["a member goes back a minor"];
  if (std::max(etcd.state.minor, etcd.state.storage) > static_cast<std::uint64_t>(next.version.minor))
    fail(process, "a member goes back only once its versions have", "it installs etcd " + next.version.str());
}

void Invariants::check_promote(const Process& process, const Etcd& etcd, Id learner) {
  if (etcd.state.is_voter(learner)) return;
  if (const auto pod = process.node.pod(); pod && !pod->is_sealed())
    fail(process, "members are sealed", "it promotes a learner that could start without its data");
  if (world_.disturbed_at >= runs_[process.id].listed_at) return;
  const auto& all = world_.raft.running();
  const auto* own = first_where(all, [&](const EtcdPointer& each) { return each->member_id == learner; });
  if (own == nullptr) return fail(process, "only a live learner is promoted", "the learner does not run");
  if (std::ranges::none_of(all, [&](const EtcdPointer& each) { return each->stream_to(**own) != nullptr; }))
    fail(process, "only a live learner is promoted", "no voter can reach the learner's peer port");
}

// A member that has started since the lock was taken could not be known of.
void Invariants::check_is_dead(const Process& process, Id member) {
  const auto votes = [&](const EtcdPointer& etcd) {
    return etcd->member_id == member && cluster_.is_voter(member) && world_.raft.is_in_quorum(*etcd) &&
           etcd->started_at < runs_[process.id].locked_at;
  };
  if (is_calm(process) && std::ranges::any_of(world_.raft.running(), votes))
    fail(process, "up removes only the dead", "it removes a member that votes");
}

void Invariants::before_call(const Process& process, const Etcd& etcd, const std::string& method,
                             const net::Message& argument) {
  if (!is_change(method, argument)) return;
  auto& run = runs_[process.id];
  const auto subject = argument.number(1);
  check_may_change(process, "calls " + method);
  if (method == "KV/Txn") check_keeps_keys(process, argument.message(2).message(2).view(2), "etcd");
  if (method == "Lease/LeaseRevoke" && subject == run.lease) run.lease = 0;
  if (method == "Maintenance/Defragment") check_defragment(process, etcd);
  check_timed_stall(process, etcd, method);
  if (method == "Maintenance/Downgrade" && subject == 1) check_lock(process, etcd, "enables a downgrade");
  if (method == "Cluster/MemberRemove" && contains(Strings{"join", "up"}, process.command.verb) &&
      etcd.state.downgrade != 0 && etcd.state.is_voter(subject) && is_calm(process))
    fail(process, "nobody is replaced during a downgrade", "it removes a voter");
  if (!method.starts_with("Cluster/")) return;
  world_.note(process.node, "sends " + method + " to " + etcd.node->name);
  const bool is_undo = (method == "Cluster/MemberRemove" && !etcd.state.is_voter(subject)) ||
                       (method == "Cluster/MemberUpdate" && (run.has_old_work || run.has_changed_member));
  run.has_changed_member = true;
  if (!is_undo) check_lock(process, etcd, "calls " + method);
  if (run.lease == 0 && method == "Cluster/MemberUpdate") world_.disturb();
  if (method == "Cluster/MemberPromote") check_promote(process, etcd, subject);
  if (method == "Cluster/MemberRemove" && process.command.verb == "up") check_is_dead(process, subject);
  if (method == "Cluster/MemberRemove" && !run.has_read)
    fail(process, "a removal follows a quorum read", "no linearizable read has succeeded since its last try");
}

void Invariants::after_call(const Process& process, const Etcd& etcd, const std::string& method,
                            const net::Message& argument, const Answer& answer) {
  auto& run = runs_[process.id];
  const bool is_linearizable =
      (method == "KV/Range" && argument.number(7) == 0) || (method == "Cluster/MemberList" && argument.number(1) != 0);
  if (is_linearizable && answer.is_success()) run.has_read = true;
  // A member without a leader turns the request away unproposed, so that does not count as a try.
  if (method == "Cluster/MemberRemove" && (etcd.leader != 0 || answer.is_success())) run.has_read = false;
  if (method == "Cluster/MemberList" && answer.is_success()) run.listed_at = world_.now();
  if (method == "KV/Txn") {
    const auto lease = argument.message(2).message(2).number(3);
    if (lease != 0 && lease == etcd.state.get(cluster::lock_key).lease) {
      run.lease = lease;
      run.locked_at = world_.now();
    }
  }
  const bool changes_voters = method == "Cluster/MemberRemove" || method == "Cluster/MemberPromote";
  if (!changes_voters || !answer.is_success() || !is_calm(process) || has_ended(etcd)) return;
  const auto alive = std::ranges::count_if(world_.raft.running(), [&](const EtcdPointer& each) {
    return each->cluster_id == cluster_id_ && cluster_.is_voter(each->member_id);
  });
  if (static_cast<std::size_t>(alive) < cluster_.majority())
    fail(process, "no command breaks quorum",
         fmt::format("{} leaves {} of {} voters", method, alive, cluster_.voters()));
}

void Invariants::on_certificates_expired(const Node& node) { hosts_[node.index].renewed_until = 0; }

void Invariants::check_certificates(const Process& process) {
  auto& renewed_until = hosts_[process.node.index].renewed_until;
  const auto expiry = expiry_on(process.node);
  // An abort puts the certificates from before the rotation back.
  if (expiry == 0 || process.command.has("--invite") || watches_trust || process.clock_jump != 0s) renewed_until = 0;
  if (expiry < renewed_until) fail(process, "a renewed certificate stays", "it has put back an older certificate");
  if (process.command.verb == "certs renew" && process.command.may_change() && process.has_succeeded() &&
      process.clock_jump == 0s)
    renewed_until = expiry;
}

// What `status` says must be true, or else say that it cannot tell.
void Invariants::check_advice(const Process& process) {
  const auto& run = runs_[process.id];
  const auto leader = world_.raft.serving_leader();
  if (run.was_well && leader && text::has(process.output, "run `etcdboot recover`"))
    fail(process, "advice needs a definite answer", "it names `recover` beside its member's quorum");
  if (is_voters(run.wal) && text::has(process.output, "has been removed"))
    fail(process, "advice needs a definite answer", "it calls a voter removed");
}

void Invariants::check_outcome(const Process& process) {
  const auto& run = runs_[process.id];
  const auto& command = process.command;
  const auto& node = process.node;
  const auto pod = node.pod();
  const bool is_undisturbed = world_.disturbed_at < process.started_at && run.is_alone && !process.is_interrupted;
  if (command.only_looks() && is_undisturbed) check_advice(process);
  if (command.verb == "doctor" && text::has(process.output, R"("fix": "")"))
    fail(process, "every finding has a fix", "it has printed one without");
  if (!command.may_change()) return;
  // A pass may end while another command holds the API server back.
  if (run.had_api_server && node.kubelet.lacks_api_server() && (run.has_node_to_itself || command.verb != "maintain"))
    fail(process, "a held API server comes back", "it has left the API server without a manifest");
  if (run.has_removed_manifest && !pod && is_voters(run.wal) && !abandoned_.contains(run.wal->member_id) &&
      !hosts_[node.index].has_old_volume && !(command.verb == "member stop" && node.is_stopped_by_hand()))
    fail(process, "a stopped member is set to start", "it has left a voter without a manifest");
  if (command.verb == "reset" && command.is_local() && command.form == Command::Form::confirmed && is_undisturbed &&
      is_host_well(node) && !process.has_succeeded())
    fail(process, "reset --local always works", "it has failed on a sound host");
  if (!process.has_succeeded() || node.is_stopped_by_hand()) return;
  const bool makes_member =
      command.refounds() || (command.verb == "init" && !text::has(process.messages, "the member is not sealed")) ||
      (command.verb == "up" && text::has(process.output, R"("action": "found")")) ||
      (command.verb == "join" && run.has_changed_member && !text::has(process.messages, "nothing to do"));
  if (contains(Strings{"up", "member start"}, command.verb) && is_undisturbed && !node.etcd())
    fail(process, "success means that the member runs", "it has succeeded, and its member is down");
  if (makes_member && run.is_alone && !(pod && pod->is_sealed()))
    fail(process, "members are sealed", "it has succeeded, and left no sealed manifest");
  if (command.refounds() && is_undisturbed && !text::has(process.messages, "any alarm") && !cluster_.alarms.empty())
    fail(process, "no alarm outlives its cause", "it has succeeded, and an alarm of the old cluster is raised");
  if (command.verb == "reset" && !command.is_local() && is_voters(run.wal))
    fail(process, "reset leaves the cluster", "it has succeeded, and the member is still listed");
  if (command.verb == "apply" && is_undisturbed && !node.etcd() && !command.is_local() &&
      !text::has(process.messages, "warning"))
    fail(process, "success means that the member runs", "it has succeeded without a word, and its member is down");
}

void Invariants::on_end(const Process& process) {
  const auto& run = runs_[process.id];
  const auto& command = process.command;
  const auto& node = process.node;
  auto& host = hosts_[node.index];
  if (!process.is_killed) check_outcome(process);
  if (!process.is_killed) check_changes_are_told(process);
  if (!process.is_killed) check_going_back(process);
  if (process.is_interrupted) bad_try_ = {};
  check_certificates(process);
  check_dates(process);
  check_keeps_keys(process, process.output + process.messages, "its output");
  check_members_can_meet(process);
  if (command.verb == "reset" && !node.pod() && !node.wal()) host.remembers_cluster = false;
  if (run.has_changed_member && !run.had_old_work) {
    if (process.has_asked) fail(process, "an unconfirmed command changes nothing", "it was not confirmed");
    if (command.verb == "init" && run.was_sealed) fail(process, "init may run at every boot", "it changed a member");
    const bool was_at_work = run.was_well && run.was_sealed && is_voters(run.wal) && is_calm(process);
    if (command.verb == "up" && was_at_work && !text::has(process.messages, "peer URL") &&
        !text::has(process.messages, "has lost"))
      fail(process, "up may run at every boot", "it changed a member that was at work");
  }
  const bool has_begun =
      command.refounds() && command.may_change() && !process.has_asked && (run.has_changed_member || !node.pod());
  host.may_finish_refounding = node.has_journal() && (host.may_finish_refounding || has_begun);
  runs_.erase(process.id);
}

}  // namespace etcdboot::sim
