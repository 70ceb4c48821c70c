#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

config::Cluster view_config(const World& world, const ClusterTarget& target);
/// The state with the shared config as it is now; or else with its saved copy, and then the failure is returned.
std::optional<etcd::Failure> refresh_shared_config(const World& world, NodeView& node, const ClusterTarget& target);

struct UploadRequest {
  ConfigSources config;
  ClusterTarget target;
  Controls controls;
  /// Whether the upload replaces the stored config, instead of being merged into it.
  bool replaces = false;
};
struct UploadReport {
  config::Cluster config;
};
UploadReport upload_config(const World& world, const UploadRequest& request);

}  // namespace etcdboot::phases
