#pragma once

#include "lib/etcd/snapshot.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// Streams a snapshot to the real path `path`, and shows its progress.
etcd::SnapshotFile download_snapshot(const World& world, etcd::Client& client, const std::string& path,
                                     Duration timeout);

}  // namespace etcdboot::phases
