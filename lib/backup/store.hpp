#pragma once

#include <functional>
#include <memory>

#include "lib/backup/names.hpp"
#include "lib/backup/settings.hpp"
#include "lib/host/files.hpp"
#include "lib/host/system.hpp"
#include "lib/net/network.hpp"

namespace etcdboot::backup {

/// Gives the next `size` bytes, and fewer only at the end. Throws if the stream turns out to be incomplete.
using Source = std::function<std::string(std::size_t size)>;
using Sink = std::function<void(std::string_view)>;
/// How many bytes are held in memory at once while copying to or from a file.
constexpr std::size_t piece_size = 1U << 20U;
void copy_all(const Source& source, host::Writer& file);

/// Where snapshots are kept. Files there that are not named as snapshots are ignored. A failure is an Error with an id.
class Store {
 public:
  virtual ~Store() = default;

  /// The snapshots of every cluster, oldest first.
  std::vector<Snapshot> list();
  /// The snapshot appears under its name whole, or not at all. `snapshot.size` may be an estimate.
  virtual void put(const Snapshot& snapshot, const Source& source) = 0;
  virtual void get(const Snapshot& snapshot, const Sink& sink) = 0;
  virtual void remove(const Snapshot& snapshot) = 0;
  /// Deletes what killed uploads have left, for the snapshots that `is_dead` picks.
  virtual void drop_unfinished(const std::function<bool(const Snapshot&)>& is_dead) = 0;

 private:
  /// The size of each file, by name.
  virtual std::map<std::string, std::uint64_t> sizes() = 0;
};

/// Does not connect yet. A transfer fails once it has made no progress for `stall`.
std::unique_ptr<Store> open_store(const Settings& settings, const host::Files& files, host::System& system,
                                  const net::Network& network, Duration stall);

}  // namespace etcdboot::backup
