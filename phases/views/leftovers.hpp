#pragma once

#include "phases/views/node.hpp"

/// What earlier commands have left on this node.
namespace etcdboot::phases {

struct Leftover {
  std::string path;
  std::uint64_t size = 0;
  /// When it was saved; 0 if its name does not tell.
  std::time_t time = 0;
};

constexpr const char* upgrade_snapshot_prefix = "snapshot-";

/// The snapshots from before upgrades that lie in `folder`, the oldest first.
std::vector<Leftover> observe_upgrade_snapshots(const World& world, const std::string& folder = node::backups_dir);

/// The copies of a member's data that were set aside, and are still there.
std::vector<Leftover> observe_data_aside(const World& world, const NodeView& node);

}  // namespace etcdboot::phases
