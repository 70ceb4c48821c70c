#pragma once

#include "lib/etcd/key_patterns.hpp"
#include "lib/etcd/rows.hpp"
#include "phases/engine/checker.hpp"
#include "phases/snapshot/fetch.hpp"

namespace etcdboot::phases {

struct KeysRequest {
  ConfigSources config;
  Controls controls;
  /// If it names none, the cluster is read, and the store for what that has compacted.
  SnapshotChoice snapshot;
  Strings patterns;
};

/// The member that the commands on keys read, on the cluster that the observer is for.
ReadingMember connect_for_keys(Checker& checker);

/// The history that a member or a snapshot holds.
class KeySource {
 public:
  /// For the snapshot that the fetcher names; or if `is_live`, for the cluster.
  KeySource(Checker& checker, SnapshotFetcher& fetcher, bool is_live);

  const std::string& origin() const { return origin_; }
  const etcd::Revisions& revisions() const { return revisions_; }
  backup::HistoryName history();
  /// Null unless it is a snapshot from the store.
  TrustedStore* store() { return fetched_.source.get(); }

  /// The changes after this revision, which is none before the oldest.
  void for_each_change(std::uint64_t after, const etcd::OnChange& visit);
  /// All that the database holds of these keys, and maybe of others: each key's rows in their order.
  void for_each_row(const etcd::KeyPatterns& keys, const etcd::OnChange& visit);

 private:
  void copy_if_far_behind(std::uint64_t after);

  Checker& checker_;
  SnapshotFetcher& fetcher_;
  std::optional<ReadingMember> member_;
  FetchedSnapshot fetched_;
  std::optional<etcd::Bolt> database_;
  std::string origin_;
  etcd::Revisions revisions_;
};

/// Runs `read`, and once more if a compaction has come in its way.
template <class Read>
auto despite_a_compaction(Read read) {
  try {
    return read();
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::compacted) throw;
  }
  return read();
}

}  // namespace etcdboot::phases
