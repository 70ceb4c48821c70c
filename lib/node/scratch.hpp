#pragma once

#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::node {

/// A private folder in TMPDIR or /var/tmp, which the destructor removes. The constructor removes the folders that
/// killed commands have left.
class Scratch {
 public:
  Scratch(const host::Files& files, host::System& system);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// These files are writable even in a dry run, and their paths are not taken below `--rootfs`.
  const host::Files& files() const { return files_; }
  std::string path(const std::string& name) const;
  /// Makes a file of what `fill` appends, without waiting for the disk.
  void write(const std::string& path, const std::function<void(host::Writer&)>& fill) const;
  /// Throws unless the disk has room for `bytes` and for etcd's WAL, since etcd may share the disk.
  void require_room(std::uint64_t bytes) const;

 private:
  void remove_abandoned() const;

  host::Files files_;
  std::string folder_;
  std::unique_ptr<host::FileLock> lock_;
};

}  // namespace etcdboot::node
