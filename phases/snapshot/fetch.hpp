#pragma once

#include "lib/node/scratch.hpp"
#include "phases/views/backups.hpp"
#include "phases/views/snapshot.hpp"

namespace etcdboot::phases {

/// The snapshot that the user means.
struct SnapshotChoice {
  /// A file; or else `latest`, or the name of one in the backup store.
  std::string typed;
  /// The file of a private key, for one that is encrypted.
  std::string identity = {};
  etcd::Checksum checksum = etcd::Checksum::required;
  /// The history whose latest is meant, or "".
  std::string history = {};
  /// CAs that may have signed for the cluster, besides this host's; in PEM.
  std::string authorities = {};
};

struct FetchedSnapshot {
  SnapshotView view;
  /// It holds the file, if that had to be downloaded or decrypted.
  std::unique_ptr<node::Scratch> scratch;
  /// What a user must agree to before it is restored, or "".
  std::string question = {};
};

/// Brings it here as a plain file, and checks it. It writes only in a scratch folder, and needs no executor.
FetchedSnapshot fetch_snapshot(const World& world, const SnapshotChoice& choice, const UserConfig& user,
                               Duration timeout);

}  // namespace etcdboot::phases
