#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/simulation/etcd_api.hpp"
#include "tests/simulation/process.hpp"

namespace etcdboot::sim {

/// A change that a command is about to make to its disk.
struct FileChange {
  enum class Kind { write, make, make_empty, rename, remove };

  Kind kind;
  std::string path;
  std::string target = {};
  /// What is written.
  File file = {};

  std::string str() const;
};

/// Watches all that commands and members do, and fails the world at the first thing that must never happen.
/// A check that a fault could have outdated in mid-step holds only while there has been none.
class Invariants {
 public:
  explicit Invariants(World& world) : world_(world) {}

  /// The cluster as its last leader with a quorum had it.
  const State& cluster() const { return cluster_; }
  /// Whether this is the data of one of that cluster's voters.
  bool is_voters(const std::optional<Wal>& wal) const;
  /// Whether a restore or recovery has replaced this etcd's history.
  bool has_ended(const Etcd& etcd) const { return ended_.contains(etcd.state.history); }
  /// The members of the present history may outlive a restore or recovery, out of its reach, and serve again.
  void let_members_return() { may_return_.insert(cluster_.history); }
  /// Whether a founder can still tell that the cluster has existed.
  bool is_remembered() const;
  std::set<std::size_t> founders;

  // In invariants_data.cpp: histories, writes and the files that hold them.
  void on_serving(const Etcd& leader);
  void on_acknowledged(const Etcd& etcd, std::size_t write);
  void on_old_volume(const Node& node);
  void on_lost_log(const Etcd& etcd);
  void on_wipe(const Node& node, bool is_whole);
  void before_change(Process& process, const FileChange& change);

  // In invariants_commands.cpp: quorum, the lock, and what a command leaves behind.
  void on_start(const Process& process);
  void before_call(const Process& process, const Etcd& etcd, const std::string& method, const net::Message& argument);
  void after_call(const Process& process, const Etcd& etcd, const std::string& method, const net::Message& argument,
                  const Answer& answer);
  void before_pull(const Process& process);
  /// `stopped` is the etcd that the call stops, or null.
  void before_systemctl(const Process& process, const EtcdPointer& stopped);
  void check_one_unit(const Node& node);
  void on_end(const Process& process);
  /// For one command, run twice in a world at rest.
  void compare_runs(const Process& dry, const Process& real);
  /// Whether no fault has struck during the run or lasts, nobody holds the lock, and every member serves. A restore
  /// and a recovery are for a cluster whose other hosts are gone.
  bool was_quiet_for(const Process& process) const;
  /// For one command, run twice in a cluster that was quiet.
  void compare_steps(const Process& dry, const Process& real);
  void on_certificates_expired(const Node& node);

  // In invariants_timers.cpp: what `maintain` may do unasked.
  /// After passes that began at `began`, with no other command, for a config that has this flag.
  void check_rollout(const std::vector<ProcessPointer>& passes, const std::string& flag, Duration began);
  /// After passes, however they have ended.
  void check_store(Node& node);

  // In invariants_moments.cpp: going back.
  /// `restored` has the history that it is from.
  void check_is_as_it_was(const Process& process, const State& restored);
  void check_going_back(const Process& process);

  // In invariants_trust.cpp: revocations and rotations.
  /// Whether no fault touches a certificate, so that each member must be able to meet each other at every moment.
  bool watches_trust = false;
  void check_members_can_meet(const Process& process);

 private:
  /// What one command found, and has done.
  struct Run {
    /// An earlier command left a journal; and this one has yet to clear that.
    bool had_old_work = false;
    bool has_old_work = false;
    bool has_touched_manifest = false;
    bool has_removed_manifest = false;
    /// The manifest, the data or the members.
    bool has_changed_member = false;
    /// The node's certificate files as the command found them.
    std::string certificates;
    bool was_sealed = false;
    bool had_expired = false;
    bool had_alarm = false;
    bool had_api_server = false;
    bool could_lock = false;
    bool was_well = false;
    bool is_alone = true;
    const Node* node = nullptr;
    bool has_node_to_itself = true;
    std::optional<Wal> wal;
    std::uint64_t lease = 0;
    Duration locked_at = {};
    Duration listed_at = -2s;
    bool has_read = false;
  };
  /// What is known of one node.
  struct Host {
    bool remembers_cluster = false;
    /// The history that it last served.
    std::uint64_t served = 0;
    bool has_lost_data = false;
    bool has_old_volume = false;
    /// A confirmed restore or recovery was cut short after it had stopped the member.
    bool may_finish_refounding = false;
    /// The writes that a recovery there must keep.
    Writes kept;
    std::time_t renewed_until = 0;
  };

  void begin(const Etcd& leader);
  void check_same_data(const Etcd& leader);
  void check_rival_stays(const Process& process, const Etcd& etcd);
  void before_data_leaves(Process& process, const FileChange& change);
  void before_data_arrives(const Process& process, const std::string& source);
  void before_manifest_changes(const Process& process, const std::string& text);
  void check_timed_restart(const Process& process, const Etcd& etcd, const Pod* next);
  void check_timed_stall(const Process& process, const Etcd& etcd, const std::string& method);
  void check_defragment(const Process& process, const Etcd& etcd);
  void check_dates(const Process& process);
  void before_snapshot_goes(const Process& process, const std::string& path);
  void check_keeps_keys(const Process& process, std::string_view text, const char* place);
  void check_release_fits(const Process& process, const Etcd& etcd, const Pod& next);
  void check_restart(const Process& process, const Etcd& etcd);
  void check_rest_has_quorum(const Process& process, const Etcd& etcd);
  void check_lock(const Process& process, const Etcd& etcd, const std::string& action);
  void check_promote(const Process& process, const Etcd& etcd, Id learner);
  void check_is_dead(const Process& process, Id member);
  void check_may_change(const Process& process, const std::string& action);
  void check_outcome(const Process& process);
  void check_changes_are_told(const Process& process);
  void check_advice(const Process& process);
  void check_certificates(const Process& process);
  /// Whether nothing unforeseen has happened since the command took the lock, or else since it began.
  bool is_calm(const Process& process);
  void fail(const Process& process, const std::string& invariant, const std::string& what);

  World& world_;
  std::map<int, Run> runs_;
  std::map<std::size_t, Host> hosts_;
  State cluster_;
  Id cluster_id_ = 0;
  std::size_t cluster_index_ = 0;
  Writes acknowledged_;
  /// Histories that a restore or recovery has put in place, and those that they have replaced.
  std::set<std::uint64_t> ordered_;
  std::set<std::uint64_t> ended_;
  std::set<std::uint64_t> may_return_;
  /// When each replaced history first acknowledged a write after it had been replaced.
  std::map<std::uint64_t, Duration> rival_since_;
  /// Members that the operator has given up with `reset --local`.
  std::set<Id> abandoned_;
  /// The last timer's try at a config that kills etcd.
  struct BadTry {
    std::uint64_t config_revision = 0;
    Id member = 0;
    Duration at = {};
  } bad_try_;
};

}  // namespace etcdboot::sim
