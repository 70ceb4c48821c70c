#pragma once

#include "phases/operations/refound.hpp"

namespace etcdboot::phases {

/// Data from a snapshot, made by etcd's own restore tool. `check_again` is called just before the swap.
std::unique_ptr<NewData> restored_data(Executor& executor, const SnapshotView& snapshot, const render::Plan& plan,
                                       std::function<void()> check_again);

/// Streams a snapshot to the real path `path`, and shows its progress.
etcd::SnapshotFile download_snapshot(const World& world, etcd::Client& client, const std::string& path,
                                     Duration timeout);

}  // namespace etcdboot::phases
