#pragma once

#include "lib/backup/store.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// The backup settings in the given files, if they name a store. Throws an invalid-input Error.
std::optional<backup::Settings> given_backup_settings(const UserConfig& user);
/// The given settings, or else the stored config's; from the node's copy if etcd is silent. Throws if there are none.
backup::Settings find_backup_settings(const World& world, const UserConfig& user, const ClusterTarget& target);
std::unique_ptr<backup::Store> open_backup_store(const World& world, const backup::Settings& settings,
                                                 Duration timeout);

/// A backup store at one moment.
struct StoreView {
  /// Where the store is; "" if there is none.
  std::string place = {};
  std::vector<backup::Snapshot> snapshots = {};
  /// Why the snapshots could not be listed.
  std::optional<Problem> fault = {};
};
StoreView observe_store(const World& world, const std::optional<backup::Settings>& settings, Duration timeout);

}  // namespace etcdboot::phases
