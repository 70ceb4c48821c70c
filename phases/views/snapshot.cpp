#include "phases/views/snapshot.hpp"

#include "lib/cluster/reports.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/trust.hpp"

namespace etcdboot::phases {

const std::string& SnapshotView::stored_config() const { return contents.values.at(cluster::config_key); }

void SnapshotView::set_cluster(etcd::Id cluster_id) {
  history = cluster::History::of(cluster_id, stored_config(), contents.values.at(cluster::history_key));
}

SnapshotView observe_database(const World& world, const std::string& real_path) {
  const auto files = world.files.unrooted();
  const auto path = host::absolute(real_path);
  SnapshotView snapshot{path, path, {files.size_of_tree(path)}};
  snapshot.members = etcd::read_stored_members(files, path);
  snapshot.alarms = etcd::read_stored_alarms(files, path);
  Strings keys{cluster::config_key, cluster::trust_key, cluster::history_key};
  for (const auto& member : snapshot.members) keys.push_back(cluster::report_key(member.id));
  try {
    snapshot.contents = etcd::read_contents(files, path, keys);
  } catch (const Error& error) {
    world.cancellation.check();
    throw Error(path + " is corrupt: " + error.what(), "use another snapshot");
  }
  auto& values = snapshot.contents.values;
  etcd::Id cluster_id = 0;
  for (const auto& member : snapshot.members) {
    const auto& report = snapshot.reports[member.id] = values[cluster::report_key(member.id)];
    if (cluster_id == 0) cluster_id = cluster::cluster_of_report(report);
  }
  snapshot.set_cluster(cluster_id);
  return snapshot;
}

}  // namespace etcdboot::phases
