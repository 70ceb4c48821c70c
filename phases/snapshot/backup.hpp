#pragma once

#include "lib/etcd/snapshot.hpp"
#include "lib/node/scratch.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/backups.hpp"

/// A file appears in a store whole or not at all, and counts only once its signature follows. So a kill at any step
/// leaves a sound store, and no journal is needed.
namespace etcdboot::phases {

struct Backup {
  backup::Snapshot snapshot;
  /// The snapshot before compression and encryption.
  etcd::SnapshotFile file = {};
};

/// What a pass that saves changes knows of the snapshot that it takes.
struct Occasion {
  bool is_extra = false;
  /// The `etcd::read_auth_state` that it has seen. Members may differ in it, which must not make another one due.
  std::uint64_t auth = 0;
};

/// Puts what one node has of one cluster into a store.
class BackupWriter {
 public:
  BackupWriter(const World& world, cluster::SignedStore& store, const NodeView& node, const cluster::History& history,
               const cluster::Trust& trust, const cluster::Upload& upload);

  cluster::SignedStore& store() const { return store_; }
  const backup::HistoryName& history() const { return record_.history.name; }
  const cluster::Signers& signers() const { return signers_; }
  /// False on a host that has no member's key. It stores only snapshots, and those unsigned.
  bool can_sign() const { return !signer_.key.empty(); }
  /// The pin of the CA under which this node signs, or "".
  std::string ca_pin() const;
  /// The trust files that this node would store now, with no date.
  std::vector<backup::TrustFile> wanted_files() const;

  /// One step for the record, and one for each CA key, that the store lacks. With `as_probe` the record is stored
  /// anyway.
  void store_trust(Executor& executor, bool as_probe = false);
  /// Takes a snapshot from the client's first endpoint, reads it through, and stores it. For use within a step.
  Backup save(const Executor& executor, etcd::Client& client, const cluster::Survey& survey, Occasion occasion = {});
  /// Compresses, encrypts and signs the scratch file of which `said` tells. For use within a step.
  void save_file(const Executor& executor, const cluster::BackupSignature& said, const node::Scratch& scratch,
                 const std::string& path);
  std::string tag_of(const std::string& revision_digest) const {
    return cluster::tag_of_revision(revision_digest, founding_mark_);
  }

 private:
  bool has(const backup::TrustFile& wanted);
  std::time_t free_second(const std::function<std::string(std::time_t)>& name_at) const;
  void put(const Executor& executor, cluster::BackupSignature signature, backup::Source source);

  const World& world_;
  cluster::SignedStore& store_;
  cluster::BackupRecord record_;
  cluster::Signers signers_;
  std::string founding_mark_;
  pki::Pair signer_;
  /// The CA keys to store, by the tags of their files.
  std::map<std::string, std::string> keys_;
};

}  // namespace etcdboot::phases
