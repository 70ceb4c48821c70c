#pragma once

#include <string>

#include "lib/diag/fact.hpp"
#include "lib/etcd/storage.hpp"
#include "lib/member/spec.hpp"

namespace etcdboot::node {

/// A member's files on the host. The data directory itself is never renamed, since it is often a mount point.
class Data {
 public:
  Data(const host::Files& files, const member::Spec& member);

  const std::string& directory() const { return directory_; }
  std::string member_dir() const;
  std::string wal_dir() const;
  std::string database() const;

  /// Whether etcd has written anything here.
  bool exists() const;
  etcd::Wal wal() const { return etcd::read_wal(*files_, wal_); }
  /// The pid of the etcd that has the database open: 0 if none has, and -1 if it cannot be seen from here.
  int process() const;
  /// Whether an etcd has the database open. A copy under `--rootfs` says nothing of the member that it was taken from.
  Fact is_open() const;
  /// Makes the data directory, with the mode that etcd wants, and removes the files that `block_after_move` has left.
  void prepare() const;

  /// Renames `member`, and a separate WAL, within their folders, and returns the new paths. Stop etcd first. It is safe
  /// to repeat with the same stamp.
  Strings set_aside(const std::string& stamp) const;
  /// Undoes `set_aside`, and is safe to repeat. Newer data that is in the way is set aside under `stamp_for_newer`, and
  /// its paths are returned.
  Strings bring_back(const std::string& stamp, const std::string& stamp_for_newer) const;
  bool has_set_aside(const std::string& stamp) const;
  /// Whether `set_aside` could have made this path.
  static bool is_set_aside(const std::string& path);
  /// What has been set aside in the data directory.
  Strings set_aside_here() const;
  /// The data directories of other members below this one, such as Debian's `default`.
  Strings others_below() const;
  /// Call it on the old location once the data has moved to `present` and is open there. An etcd that is still started
  /// here then fails, instead of serving an empty database or a stale copy. Returns the paths that it set aside.
  Strings block_after_move(const Data& present, const std::string& stamp) const;
  /// Whether `block_after_move` has anything left to do.
  bool needs_block_after_move(const Data& present) const;

  // New data is prepared in a staging folder inside the data directory, and renamed into place when it is complete. It
  // gets the data directory's owner.
  std::string staging_dir() const;
  /// A folder beside the staging folder, with the copy of the data that a recovery works on. The copy has its WAL
  /// inside.
  std::string salvage_dir() const;
  std::string salvaged_database() const;
  void copy_to_salvage() const;
  void clear_salvage() const;
  /// Makes the staged data durable. If the WAL is separate, moves the staged WAL beside it, which may be on another
  /// disk.
  void finish_staging() const;
  bool has_staged() const;
  bool is_salvage_open() const;
  /// Renames the staged data into place. It is safe to repeat.
  void install_staged() const;
  /// Removes the staging folder and the salvage folder.
  void clear_staging() const;

 private:
  Strings parts() const;
  void chown_like_directory(const std::string& path) const;
  void require_closed(const std::string& database) const;

  const host::Files* files_;
  std::string directory_;
  /// Empty if the WAL lies inside `member`.
  std::string separate_wal_;
  std::string wal_;
};

/// As `Data::process`, and 0 for a member whose data lies in no folder of the host.
int process_of(const host::Files& files, const member::Spec& member);

}  // namespace etcdboot::node
