#pragma once

#include "lib/cluster/signed_store.hpp"
#include "phases/views/cluster.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// The backup settings in the given files, if they name a store. Throws an invalid-input Error.
std::optional<backup::Settings> given_backup_settings(const UserConfig& user);

enum class StoreUse { read, write };
/// The given settings, made as safe as the stored config's; or else those. The node's copy of them stands in if etcd is
/// silent, and to read a store that is given. Throws if there are none.
backup::Settings find_backup_settings(const World& world, const UserConfig& user, const ClusterTarget& target,
                                      StoreUse use);
/// Lists the store, or throws.
cluster::SignedStore open_backup_store(const World& world, const backup::Settings& settings, backup::Patience patience);

/// A backup store at one moment.
struct StoreView {
  /// Where the store is; "" if there is none.
  std::string place = {};
  std::vector<backup::Snapshot> snapshots = {};
  /// Why the snapshots could not be listed.
  std::optional<Problem> fault = {};
};
StoreView observe_store(const World& world, const std::optional<backup::Settings>& settings, Duration timeout);

/// Whose signatures count for a node with these certificates, under the cluster's record.
cluster::Signers signers_under(pki::Bundle certificates, const cluster::Trust& trust);

/// The snapshot of one history that a restore would take.
struct NewestBackup {
  /// 0 if there is none.
  std::time_t time = 0;
  bool is_signed = false;
  /// Its signature, if that could be read.
  std::optional<cluster::BackupSignature> signature = {};
};
/// The newest that a member has signed; or if there is none, the newest that has no signature.
NewestBackup observe_newest(const World& world, cluster::SignedStore& store, const backup::HistoryName& history,
                            const cluster::Signers& signers);

/// What this host finds in the store that the stored config names.
struct OwnBackups {
  /// The date of the cluster's newest snapshot, or 0; nothing if the store cannot be read from here.
  std::optional<std::time_t> newest = {};
  std::optional<Problem> fault = {};
};
OwnBackups observe_own_backups(const World& world, const NodeView& node, const SharedView& shared, etcd::Id cluster_id,
                               backup::Patience patience);

}  // namespace etcdboot::phases
