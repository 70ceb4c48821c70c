#pragma once

#include "phases/snapshot/backup.hpp"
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

/// The work of one pass on the backup store. It lists the store at its first use, and keeps `note` up to date.
class BackupUpkeep {
 public:
  BackupUpkeep(const BackupRound& round, backup::Settings settings, cluster::BackupNote& note)
      : round_(round), settings_(std::move(settings)), note_(note) {}

  /// Brings the trust files up to date, in a store that has a snapshot of this cluster.
  void store_trust(Executor& executor);
  /// Saves the cluster's one snapshot of this period, unless another node has or is at it. `tell_others` runs after the
  /// upload and before the lock is free, since only a report tells them of a folder that is this node's own.
  void save_if_due(Executor& executor, const std::function<void()>& tell_others);
  void prune(Executor& executor);

  /// The date of the newest snapshot that this pass has found in the store, or 0; nothing if it has not looked.
  std::optional<std::time_t> newest;

 private:
  /// Throws what an earlier try has thrown, so that a store that is down is waited for only once.
  BackupWriter& open(const Executor& executor);
  bool is_due(const World& world, const SharedView& told);

  BackupRound round_;
  backup::Settings settings_;
  cluster::BackupNote& note_;
  std::unique_ptr<cluster::SignedStore> store_;
  std::unique_ptr<BackupWriter> writer_;
  std::optional<Error> fault_;
  /// The name of a snapshot that this pass has only planned to save, or "".
  std::string saved_;
};

}  // namespace etcdboot::phases
