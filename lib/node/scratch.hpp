#pragma once

#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::node {

/// A private folder in TMPDIR or /var/tmp, which goes when this does. Those that a kill has left go when one is made.
class Scratch {
 public:
  Scratch(const host::Files& files, host::System& system);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// They may write, also in a dry run; and their paths are real.
  const host::Files& files() const { return files_; }
  std::string path(const std::string& name) const;
  /// Throws unless this many more bytes leave the disk room, as etcd may share it.
  void require_room(std::uint64_t bytes) const;

 private:
  void remove_abandoned() const;

  host::Files files_;
  std::string folder_;
  std::unique_ptr<host::FileLock> lock_;
};

}  // namespace etcdboot::node
