#pragma once

#include "lib/etcd/client.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// Saves a snapshot in the node's backups folder, and then deletes all such but it and the one before. Returns its
/// path.
std::string save_upgrade_snapshot(const World& world, etcd::Client& client, Duration timeout);

}  // namespace etcdboot::phases
