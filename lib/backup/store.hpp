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
Source source_of_file(const host::Files& files, const std::string& path);
Source source_of_bytes(std::string bytes);
void copy_all(const Source& source, const Sink& sink);

/// Where backups are kept. It shows only files with names of ours. A failure is an Error with an id.
class Store {
 public:
  using NameTest = std::function<bool(const std::string& name)>;

  virtual ~Store() = default;

  /// The snapshots and trust files of every cluster.
  virtual Listing list() = 0;
  /// With their signatures.
  virtual Listing list_segments(const SegmentDates& dates) = 0;
  /// The shortest listing that has this file, if it is there.
  Listing list_around(const std::string& name);
  /// The file appears under its name whole, or not at all. It has at most about `size` bytes.
  virtual void put(const std::string& name, std::uint64_t size, const Source& source) = 0;
  /// `size` is the one that is listed.
  virtual void get(const std::string& name, std::uint64_t size, const Sink& sink) = 0;
  /// Returns true if that has only hidden the file, as in a versioned bucket. A file that is gone is no failure.
  virtual bool remove(const std::string& name) = 0;
  /// Deletes what killed uploads have left, for the names that `is_dead` picks.
  virtual void drop_unfinished(const NameTest& is_dead) = 0;

  /// The ids of the versions of each hidden file, in the order in which to remove them.
  using Hidden = std::map<std::string, Strings>;
  virtual Hidden hidden(const SegmentDates& /*with_segments*/) { return {}; }
  virtual void remove_version(const std::string& /*name*/, const std::string& /*version*/) {}
};

/// How long to bear with a store that does not answer.
struct Patience {
  Duration timeout;
  /// For a command that can do without the store.
  bool asks_once = false;
};

/// Does not connect yet.
std::unique_ptr<Store> open_store(const Settings& settings, const host::Files& files, host::System& system,
                                  const net::Network& network, Patience patience);

}  // namespace etcdboot::backup
