#pragma once

#include "lib/etcd/snapshot.hpp"
#include "phases/observe/cluster.hpp"

namespace etcdboot::phases {

struct SaveRequest {
  ClusterTarget target;
  Duration timeout;
  std::string file;
};
struct SaveReport {
  etcd::SnapshotFile saved;
  net::Url endpoint;
};
SaveReport save_snapshot(const World& world, const SaveRequest& request);

}  // namespace etcdboot::phases
