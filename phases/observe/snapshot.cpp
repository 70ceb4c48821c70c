#include "phases/observe/snapshot.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/trust.hpp"

namespace etcdboot::phases {

SnapshotView observe_snapshot(const World& world, const std::string& real_path, bool needs_checksum) {
  const auto files = world.files.unrooted();
  const auto path = host::absolute(real_path);
  SnapshotView snapshot{path, path, etcd::verify_snapshot(files, path, needs_checksum)};
  try {
    snapshot.contents = etcd::read_contents(files, path, {cluster::config_key, cluster::trust_key});
  } catch (const Error& error) {
    world.cancellation.check();
    throw Error(path + " is corrupt: " + error.what(), "use another snapshot");
  }
  snapshot.members = etcd::read_stored_members(files, path);
  snapshot.alarms = etcd::read_stored_alarms(files, path);
  return snapshot;
}

}  // namespace etcdboot::phases
