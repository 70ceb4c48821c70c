#pragma once

#include "lib/backup/chain.hpp"
#include "lib/cluster/history.hpp"
#include "lib/etcd/snapshot.hpp"
#include "lib/etcd/storage.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// A snapshot file that has been checked, and what it says of itself.
struct SnapshotView {
  /// The file's absolute, real path.
  std::string path;
  /// What messages call the snapshot: its path, or where it was fetched from.
  std::string origin;
  etcd::SnapshotFile file;
  etcd::Contents contents = {};
  std::vector<etcd::Member> members = {};
  std::vector<etcd::Alarm> alarms = {};
  /// The cluster id in the history is 0 if nothing tells it.
  cluster::History history = {};
  /// The values of its members' reports.
  std::map<etcd::Id, std::string> reports = {};
  /// By when the cluster had its revision, if a store tells; or 0.
  std::time_t time = 0;

  backup::Moment moment() const { return {time, contents.revision}; }
  const std::string& stored_config() const;
  /// Sets the cluster's id, when the snapshot's name or the node that it is from tells it.
  void set_cluster(etcd::Id cluster_id);
};
/// For a database that is known to be whole. Of `file` it sets only the size.
SnapshotView observe_database(const World& world, const std::string& real_path);

}  // namespace etcdboot::phases
