#include "phases/views/leftovers.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::phases {

std::vector<Leftover> observe_upgrade_snapshots(const World& world, const std::string& folder) {
  std::vector<Leftover> found;
  for (const auto& name : world.files.list(folder)) {
    const auto parts = text::split(name, '-');
    const auto time = parts.size() == 3 ? text::parse_time(parts[1], "%Y%m%dT%H%M%SZ") : std::nullopt;
    const auto file = path::join(folder, name);
    if (time && name.starts_with(upgrade_snapshot_prefix) && name.ends_with(".db") && !world.files.is_folder(file))
      found.push_back({file, world.files.size_of_tree(file), *time});
  }
  return found;
}

std::vector<Leftover> observe_data_aside(const World& world, const NodeView& node) {
  auto paths = node.state.set_aside;
  if (node.member && !node.member->data_dir().empty())
    append(paths, node::Data(world.files, *node.member).set_aside_here());
  std::vector<Leftover> found;
  for (const auto& each : text::distinct(paths)) {
    if (!path::within(each, node::state_dir) && world.files.exists(each))
      found.push_back({each, world.files.size_of_tree(each)});
  }
  return found;
}

}  // namespace etcdboot::phases
