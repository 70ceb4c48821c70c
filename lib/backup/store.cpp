#include "lib/backup/store.hpp"

#include "lib/backup/folder.hpp"
#include "lib/backup/s3.hpp"

namespace etcdboot::backup {

void copy_all(const Source& source, host::Writer& file) {
  for (std::string bytes; !(bytes = source(piece_size)).empty();) file.append(bytes);
}

std::vector<Snapshot> Store::list() {
  std::vector<Snapshot> snapshots;
  // Names sort by their dates.
  for (const auto& [name, size] : sizes()) {
    if (const auto snapshot = Snapshot::parse(name)) snapshots.emplace_back(*snapshot).size = size;
  }
  return snapshots;
}

std::unique_ptr<Store> open_store(const Settings& settings, const host::Files& files, host::System& system,
                                  const net::Network& network, Duration stall) {
  return settings.is_folder() ? open_folder(settings.to, files, system)
                              : open_bucket(settings, files, system, network, stall);
}

}  // namespace etcdboot::backup
