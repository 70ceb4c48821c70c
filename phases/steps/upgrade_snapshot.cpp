#include "phases/steps/upgrade_snapshot.hpp"

#include "lib/text/path.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/views/leftovers.hpp"

namespace etcdboot::phases {

std::string save_upgrade_snapshot(const World& world, etcd::Client& client, Duration timeout) {
  auto older = observe_upgrade_snapshots(world);
  auto file = path::join(node::backups_dir, upgrade_snapshot_prefix + fresh_stamp(world) + ".db");
  world.files.make_folder(node::backups_dir, 0700);
  download_snapshot(world, client, world.files.real(file), timeout);
  world.events.step("saved a snapshot as " + file);
  if (!older.empty()) older.pop_back();
  for (const auto& each : older) {
    world.files.remove(each.path);
    world.events.step("deleted " + each.path + ", from an earlier upgrade");
  }
  return file;
}

}  // namespace etcdboot::phases
