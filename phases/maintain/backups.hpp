#pragma once

#include "phases/snapshot/capture.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// What a pass of `maintain` has seen, with a quorum.
struct BackupRound {
  etcd::Client& client;
  const cluster::Survey& survey;
  const SharedView& shared;
  const NodeView& node;
  const cluster::History& history;
};

/// What one pass has found of the changes; nothing if it has not looked.
struct ChangesSeen {
  /// Only this one brings a snapshot, so that the pass does no more than it has planned.
  std::optional<Captured> first = {};
  std::optional<Captured> last = {};

  /// The last revision that a compaction may take without breaking the chain.
  std::uint64_t saved_up_to() const { return last && last->is_present ? last->revision : UINT64_MAX; }
  /// For the gauges. `is_on` is whether changes are to be saved.
  void note_in(node::Upkeep& upkeep, bool is_on, std::time_t now) const;
};

/// The work of one pass on the backup store. It lists the store at its first use, and keeps `note` and `changes` up to
/// date.
class BackupUpkeep {
 public:
  BackupUpkeep(const BackupRound& round, backup::Settings settings, cluster::BackupNote& note, ChangesSeen& changes)
      : round_(round), settings_(std::move(settings)), note_(note), changes_(changes) {}

  /// Brings the trust files up to date, in a store that has a snapshot of this cluster.
  void store_trust(Executor& executor);
  /// Saves the changes since the chain's end. `has_failed` is whether the last try has.
  void save_changes(Executor& executor, bool has_failed);
  /// The same, as housekeeping, for what has changed while this pass did other work.
  void catch_up(const Executor& executor);
  /// Saves the cluster's one snapshot of this period, or one that the changes need, unless another node has or is at
  /// it. `tell_others` runs after the
  /// upload and before the lock is free, since only a report tells them of a folder that is this node's own.
  void save_if_due(Executor& executor, const std::function<void()>& tell_others);
  void prune(Executor& executor);

  /// The date of the newest snapshot that this pass has found in the store, or 0; nothing if it has not looked.
  std::optional<std::time_t> newest;

 private:
  /// Throws what an earlier try has thrown, so that a store that is down is waited for only once.
  BackupWriter& open(const Executor& executor);
  enum class Due { no, for_changes, yes };
  Due is_due(const World& world, const SharedView& told);
  /// Nothing unless this node is to save changes.
  std::optional<Capture> look_at_changes(const Executor& executor);
  /// With no `capture` it looks first. It begins again on another member if the one that is read goes away.
  void save_captured(const Executor& executor, std::optional<Capture> capture);

  BackupRound round_;
  backup::Settings settings_;
  cluster::BackupNote& note_;
  ChangesSeen& changes_;
  std::unique_ptr<cluster::SignedStore> store_;
  std::unique_ptr<BackupWriter> writer_;
  std::optional<Error> fault_;
  /// The name of a snapshot that this pass has only planned to save, or "".
  std::string saved_;
};

}  // namespace etcdboot::phases
