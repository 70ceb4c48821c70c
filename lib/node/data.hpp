#pragma once

#include <string>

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
  /// The id of the etcd that has the database open: 0 if none has, and -1 if it cannot be seen from here.
  int process() const;
  /// Makes the data directory, with the mode that etcd wants, and takes away what `close_for` has left.
  void prepare() const;

  /// Renames `member`, and a separate WAL, beside themselves, and returns their new paths. Stop etcd first.
  /// With the same stamp it can be repeated.
  Strings set_aside(const std::string& stamp) const;
  /// Takes that back, and can be repeated. What is in the way is set aside under `stamp_for_newer`, and returned.
  Strings bring_back(const std::string& stamp, const std::string& stamp_for_newer) const;
  bool has_set_aside(const std::string& stamp) const;
  /// Whether `set_aside` could have made this path.
  static bool is_set_aside(const std::string& path);
  /// What has been set aside in the data directory.
  Strings set_aside_here() const;
  /// The data directories of other members below this one, such as Debian's `default`.
  Strings others_below() const;
  /// For a place from which the data has moved to `present`, where it is open. Any etcd that is still started here then
  /// fails, where it would serve an empty database or a stale copy. Returns what it has set aside.
  Strings close_for(const Data& present, const std::string& stamp) const;

  // New data is prepared in a staging folder inside the data directory, and renamed into place when it is whole.
  // It gets that directory's owner.
  std::string staging_dir() const;
  /// A second folder beside it, on which a recovery works. Its data directory has the WAL inside.
  std::string salvage_dir() const;
  std::string salvaged_database() const;
  void copy_to_salvage() const;
  void clear_salvage() const;
  /// Makes the staged data durable, and brings its WAL next to where a separate one belongs, which may be another disk.
  void finish_staging() const;
  bool has_staged() const;
  bool is_salvage_open() const;
  /// Can be repeated.
  void install_staged() const;
  /// The salvage goes too.
  void clear_staging() const;

 private:
  Strings parts() const;
  void give_to_owner(const std::string& path) const;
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
