#pragma once

#include "lib/etcd/snapshot.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/backups.hpp"

/// A snapshot appears in a store whole or not at all, and only older ones are deleted after that. So a kill at any step
/// leaves a sound store, and no journal is needed.
namespace etcdboot::phases {

struct Backup {
  backup::Snapshot snapshot;
  /// The snapshot before any encryption.
  etcd::SnapshotFile file = {};
  /// All that the store held afterwards.
  std::vector<backup::Snapshot> stored = {};
};

/// Takes a snapshot from the client's first endpoint, reads it through, and stores it. Returns once the store lists it.
Backup back_up(const Executor& executor, etcd::Client& client, backup::Store& store, const backup::Settings& settings,
               const backup::HistoryName& history);
/// Deletes the snapshots that `saved` has made surplus, and returns their names.
Strings prune(const Executor& executor, backup::Store& store, const backup::Settings& settings, const Backup& saved);

}  // namespace etcdboot::phases
