#pragma once

#include "lib/etcd/snapshot.hpp"
#include "lib/etcd/storage.hpp"
#include "phases/world.hpp"

namespace etcdboot::phases {

/// A snapshot file that has been checked, and what it says of itself.
struct SnapshotView {
  /// Absolute, and real.
  std::string path;
  /// What to call it: that path, or where it has come from.
  std::string origin;
  etcd::SnapshotFile file;
  etcd::Contents contents = {};
  std::vector<etcd::Member> members = {};
  std::vector<etcd::Alarm> alarms = {};
};
SnapshotView observe_snapshot(const World& world, const std::string& real_path, bool needs_checksum);

}  // namespace etcdboot::phases
