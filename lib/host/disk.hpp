#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lib/text/strings.hpp"

namespace etcdboot::host {

/// A file's owner, group and permission bits.
struct Access {
  unsigned user = 0;
  unsigned group = 0;
  unsigned mode = 0600;

  bool operator==(const Access&) const = default;
};

/// An open regular file.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual std::uint64_t size() const = 0;
  /// Fewer bytes only at the file's end.
  virtual std::string read(std::uint64_t offset, std::size_t size) const = 0;
};

/// A file that appears whole or not at all.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void append(std::string_view bytes) = 0;
  /// Does nothing if this user may not change the file's owner.
  virtual void set_access(const Access& access) = 0;
  /// For a file that need not outlast a power cut.
  virtual void never_sync() {}
  /// Syncs the content, and renames it onto its path.
  virtual void commit() = 0;
};

/// A lock on a file, which is released when this object is destroyed or the process exits.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

/// The file system's own calls. A change to a folder's names survives a power cut only after `sync` of that folder;
/// `Files` sees to that. A failure is an Error that names the path.
class Disk {
 public:
  enum class Kind { none, file, folder };

  virtual ~Disk() = default;

  /// Links are followed.
  virtual Kind kind(const std::string& path) = 0;
  virtual bool is_link(const std::string& path) = 0;
  /// The path with its symbolic links resolved, including a link whose target does not exist yet.
  virtual std::string without_links(const std::string& path) = 0;
  /// 0 if the file does not exist.
  virtual std::uint64_t size(const std::string& path) = 0;
  /// Nothing if the path does not exist.
  virtual std::optional<Access> access(const std::string& path) = 0;
  /// The first `limit` bytes of a file, device or pipe, or of standard input for `-`. Nothing if it is not there.
  virtual std::optional<std::string> read(const std::string& path, std::size_t limit) = 0;
  /// Null if the file does not exist.
  virtual std::unique_ptr<Reader> open(const std::string& path) = 0;
  /// The names in a folder, in any order; none if there is no such folder.
  virtual Strings list(const std::string& folder) = 0;
  /// The free bytes on the folder's disk; and why nothing can be written in the folder, or "". The folder must exist.
  virtual std::uint64_t free_space(const std::string& folder) = 0;
  virtual std::string write_fault(const std::string& folder) = 0;
  /// The id of the process that holds a `flock` on the file: 0 if none does, and -1 if it cannot be seen from here.
  virtual int lock_holder(const std::string& path) = 0;

  /// The file's folder must exist.
  virtual std::unique_ptr<Writer> create(const std::string& path, unsigned mode) = 0;
  /// A symbolic link; `target` is a name in the same folder.
  virtual void link(const std::string& path, const std::string& target) = 0;
  /// Does not make parents. It is no failure if the folder exists.
  virtual void make_folder(const std::string& path, unsigned mode) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// The copy's content is durable only after `sync` of the copy.
  virtual void copy_file(const std::string& from, const std::string& to) = 0;
  /// Both changes are durable on return. `chown_tree` follows no link, and does nothing if `path` does not exist.
  virtual void set_access(const std::string& path, const Access& access) = 0;
  virtual void chown_tree(const std::string& path, unsigned user, unsigned group) = 0;
  /// Both return whether there was anything to remove.
  virtual bool remove(const std::string& path) = 0;
  virtual bool remove_tree(const std::string& path) = 0;
  /// Makes a file's content, or a folder's names, durable.
  virtual void sync(const std::string& path) = 0;
  /// An exclusive lock on a file, which is made if missing. Null if another process has it.
  virtual std::unique_ptr<FileLock> try_lock(const std::string& path) = 0;
};

Disk& real_disk();

}  // namespace etcdboot::host
