#pragma once

#include <functional>
#include <memory>

#include "lib/backup/names.hpp"
#include "lib/backup/settings.hpp"
#include "lib/host/files.hpp"
#include "lib/host/system.hpp"
#include "lib/net/network.hpp"

namespace etcdboot::backup {

/// Gives the next `size` bytes, and fewer only at the end. It throws if what it has given is not whole.
using Source = std::function<std::string(std::size_t size)>;
using Sink = std::function<void(std::string_view)>;
/// How much is held at once on the way to or from a file.
constexpr std::size_t piece_size = 1U << 20U;
void copy_all(const Source& source, host::Writer& file);

/// Where snapshots are kept. It sees nothing there that lacks one of our names. A failure is an Error with an id.
class Store {
 public:
  virtual ~Store() = default;

  /// Those of every cluster, oldest first.
  std::vector<Snapshot> list();
  /// It appears under its name whole, or not at all. `snapshot.size` need only be close.
  virtual void put(const Snapshot& snapshot, const Source& source) = 0;
  virtual void get(const Snapshot& snapshot, const Sink& sink) = 0;
  virtual void remove(const Snapshot& snapshot) = 0;
  /// Frees the room of uploads that a kill has cut short, where `is_dead` says so.
  virtual void drop_unfinished(const std::function<bool(const Snapshot&)>& is_dead) = 0;

 private:
  /// The size of each file, by name.
  virtual std::map<std::string, std::uint64_t> sizes() = 0;
};

/// A transfer may stall for `stall`. It has not connected yet.
std::unique_ptr<Store> open_store(const Settings& settings, const host::Files& files, host::System& system,
                                  const net::Network& network, Duration stall);

}  // namespace etcdboot::backup
