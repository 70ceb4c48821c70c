#include "phases/steps/download.hpp"

namespace etcdboot::phases {

etcd::SnapshotFile download_snapshot(const World& world, etcd::Client& client, const std::string& path,
                                     Duration timeout) {
  return etcd::save_snapshot(client, world.files.unrooted(), path, timeout,
                             [&](std::uint64_t done, std::uint64_t total) { world.events.progress(done, total); });
}

}  // namespace etcdboot::phases
