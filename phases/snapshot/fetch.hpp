#pragma once

#include "lib/node/scratch.hpp"
#include "phases/views/backups.hpp"
#include "phases/views/snapshot.hpp"

namespace etcdboot::phases {

struct SnapshotChoice {
  /// A file; or else `latest`, or the name of one in the backup store.
  std::string typed;
  /// The file of the private key, for an encrypted snapshot.
  std::string identity = {};
  etcd::Checksum checksum = etcd::Checksum::required;
  /// The history whose latest snapshot is meant, or "".
  std::string history = {};
  /// CAs that may have signed for the cluster, besides this host's; in PEM.
  std::string authorities = {};
};

struct FetchedSnapshot {
  SnapshotView view;
  /// The folder that holds the file, if the snapshot had to be downloaded or decrypted.
  std::unique_ptr<node::Scratch> scratch;
  /// What a user must agree to before the snapshot is restored, or "".
  std::string question = {};
};

/// Fetches the snapshot as a plain file, and checks it. This writes only in a scratch folder, and needs no executor.
FetchedSnapshot fetch_snapshot(const World& world, const SnapshotChoice& choice, const UserConfig& user,
                               Duration timeout);

}  // namespace etcdboot::phases
