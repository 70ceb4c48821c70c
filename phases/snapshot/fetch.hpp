#pragma once

#include "phases/checks/store_trust.hpp"
#include "phases/snapshot/unpack.hpp"
#include "phases/views/backups.hpp"

namespace etcdboot::phases {

struct SnapshotChoice {
  /// A file; or else `latest`, or the name of one in the backup store.
  std::string typed;
  /// The file of the private key, for an encrypted snapshot.
  std::string identity = {};
  etcd::Checksum checksum = etcd::Checksum::required;
  /// The history whose latest snapshot is meant, or "".
  std::string history = {};
  /// The pin of the CA in the store that the user vouches for, or "".
  std::string pin = {};
  /// In PEM: the CA of an invite, which stands in for the host's; and a former CA that may have signed for the cluster.
  std::string offered_ca = {};
  std::string former_ca = {};
  /// Without it, `latest` is the end of its chain, and any other snapshot is taken as it is.
  std::optional<backup::At> at = {};
  /// The cluster whose stored config names the store.
  ClusterTarget target = {};
};

/// A store, and what this host believes of it.
struct TrustedStore {
  cluster::SignedStore store;
  StoreTrust trust = {};
};

struct FetchedSnapshot : UnpackedSnapshot {
  /// Null for a file.
  std::unique_ptr<TrustedStore> source = {};
  /// What a user must agree to before the snapshot is restored, or "".
  std::string question = {};
};

/// Fetches one snapshot as a plain file, and checks it. This writes only in a scratch folder, and needs no executor.
class SnapshotFetcher {
 public:
  SnapshotFetcher(const World& world, SnapshotChoice choice, const UserConfig& user, Duration timeout)
      : unpacker(world, choice.identity, choice.checksum, timeout),
        world_(world),
        choice_(std::move(choice)),
        user_(user),
        timeout_(timeout) {}

  FetchedSnapshot fetch();
  /// For a snapshot that is from a file: the store, under the CA that has signed the snapshot's config.
  std::unique_ptr<TrustedStore> open_beside(const SnapshotView& snapshot, const backup::Settings& settings);
  /// The store, under the CA that has signed for this history. It is waited for only briefly.
  std::unique_ptr<TrustedStore> open_for(const backup::HistoryName& history);

  Unpacker unpacker;

 private:
  using Fits = std::function<bool(const StoreTrust&)>;
  NodeView observe_node() const;
  StoreTrust choose_trust(cluster::SignedStore& store, const NodeView& node, const Fits& fits) const;
  FetchedSnapshot choose_and_fetch();
  FetchedSnapshot fetch_latest(std::unique_ptr<TrustedStore> source);
  FetchedSnapshot fetch_named(std::unique_ptr<TrustedStore> source, const backup::Snapshot& snapshot);

  const World& world_;
  SnapshotChoice choice_;
  const UserConfig& user_;
  Duration timeout_;
};

}  // namespace etcdboot::phases
