#pragma once

#include "phases/engine/controls.hpp"
#include "phases/snapshot/fetch.hpp"
#include "phases/snapshot/verify.hpp"
#include "phases/views/leftovers.hpp"

namespace etcdboot::phases {

struct SaveRequest {
  ConfigSources config;
  ClusterTarget target;
  Controls controls;
  /// A file or a folder; "" for the backup store.
  std::string place;
  /// If set, this takes the bytes as they come, and `place` is not used.
  backup::Sink stream = {};
};

struct SaveReport {
  /// Where the snapshot was saved.
  std::string file = {};
  etcd::SnapshotFile saved = {};
  net::Url endpoint = {};
  bool is_encrypted = false;
  /// The names of the older snapshots that were pruned.
  Strings deleted = {};
  /// The pin of the CA under which it is signed, or "".
  std::string ca_pin = {};
};

SaveReport save_snapshot(const World& world, const SaveRequest& request);
struct SnapshotList {
  StoreView store;
  std::vector<backup::Span> spans;
  /// Those that were saved before upgrades: in the named folder, or else on this node.
  std::vector<Leftover> from_upgrades;
};

/// `place` is a folder, or "" for the backup store.
SnapshotList list_snapshots(const World& world, const ConfigSources& config, const ClusterTarget& target,
                            const std::string& place, Duration timeout);

struct InspectRequest {
  ConfigSources config;
  Controls controls;
  SnapshotChoice snapshot;
};

/// The file that the view names may be gone.
SnapshotView inspect_snapshot(const World& world, const InspectRequest& request);

/// Writes a plain snapshot of the moment to `file`, or to `stream` if that is set.
SnapshotView export_snapshot(const World& world, const InspectRequest& request, const std::string& file,
                             const backup::Sink& stream);

struct VerifyReport {
  SnapshotView snapshot;
  VerifyResult result;
};

VerifyReport verify_snapshot(const World& world, const InspectRequest& request);

}  // namespace etcdboot::phases
