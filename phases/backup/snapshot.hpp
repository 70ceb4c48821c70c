#pragma once

#include <string>

#include "lib/etcd/snapshot.hpp"
#include "lib/etcd/storage.hpp"
#include "phases/run.hpp"

namespace etcdboot::phases {

/// Streams a snapshot to the real path `path`, and shows its progress.
etcd::SnapshotFile download_snapshot(const Run& run, etcd::Client& client, const std::string& path);

struct Inspected {
  std::string path;
  etcd::SnapshotFile file;
  etcd::Contents contents;
  std::vector<etcd::Member> members;
};
/// Checks the file that the user named, and reads what it says of itself.
Inspected inspect_snapshot(const Run& run);

}  // namespace etcdboot::phases
