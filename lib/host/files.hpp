#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/diag/permissions.hpp"
#include "lib/host/disk.hpp"

namespace etcdboot::host {

/// The host's files, below `--rootfs` if that is given. Each change is durable when its call returns. A failure is an
/// Error that names the path. A missing file is no failure, unless it is the source of a rename or copy.
class Files {
 public:
  explicit Files(Disk& disk, std::string root = "", const Permissions& permissions = all_permissions);

  bool is_rooted() const { return !root_.empty(); }
  /// `path` with the `--rootfs` folder in front, as system calls need it.
  std::string real(const std::string& path) const;
  /// The same files without `--rootfs`, for paths that `real` has given.
  Files unrooted() const { return Files(*disk_, "", *permissions_); }
  /// As `unrooted`, but writable even in a dry run. Use it only for files that are deleted when the command ends.
  Files for_scratch() const { return Files(*disk_); }
  /// Resolves a path that the user typed: below `--rootfs` if the input file, or the output's folder, exists there;
  /// otherwise as typed.
  std::string input_path(const std::string& typed) const;
  std::string output_path(const std::string& typed) const;
  /// A file that the user named, or standard input for `-`, cut after `limit` + 1 bytes. Throws an invalid-input Error.
  std::string read_input(const std::string& typed, std::size_t limit) const;

  bool exists(const std::string& path) const { return disk_->kind(real(path)) != Disk::Kind::none; }
  bool is_folder(const std::string& path) const { return disk_->kind(real(path)) == Disk::Kind::folder; }
  std::optional<Access> access(const std::string& path) const { return disk_->access(real(path)); }
  bool is_link(const std::string& path) const { return disk_->is_link(real(path)); }
  std::string without_links(const std::string& path) const { return disk_->without_links(real(path)); }
  std::optional<std::string> read(const std::string& path) const;
  /// The last `size` bytes.
  std::string read_tail(const std::string& path, std::size_t size) const;
  /// Throws if the file is missing, or is not a regular file.
  std::unique_ptr<Reader> open(const std::string& path) const;
  /// The names in a folder, sorted.
  Strings list(const std::string& folder) const;
  std::uint64_t size_of_tree(const std::string& path) const;
  /// The bytes free where `path` is or would be.
  std::uint64_t free_space(const std::string& path) const { return disk_->free_space(nearest_existing(path)); }
  /// Why no file can be written in `folder` or its nearest existing parent, or "".
  std::string write_fault(const std::string& folder) const { return disk_->write_fault(nearest_existing(folder)); }
  int lock_holder(const std::string& path) const { return disk_->lock_holder(real(path)); }

  /// Replaces the file atomically, and makes its folders. Returns false, and leaves the file untouched, if it held
  /// `content` already. With `like`, the file gets that owner and group, and keeps the group's read permission.
  bool write(const std::string& path, std::string_view content, unsigned mode = 0600,
             const std::optional<Access>& like = {}) const;
  /// Replaces the file by what `fill` appends, unless `fill` throws. The folder must exist.
  void write_with(const std::string& path, unsigned mode, const std::function<void(Writer&)>& fill) const;
  /// Replaces the file by a symbolic link, in one step.
  void link(const std::string& path, const std::string& target) const;
  /// Missing parents get mode 0755.
  void make_folder(const std::string& path, unsigned mode) const;
  void rename(const std::string& from, const std::string& to) const;
  /// The copy outlasts a power cut only after `sync_tree`.
  void copy_tree(const std::string& from, const std::string& to) const;
  void set_access(const std::string& path, const Access& access) const { writable().set_access(real(path), access); }
  /// Changes the owner of everything in the tree that `user` does not own yet. It follows no link.
  void chown_tree(const std::string& path, unsigned user, unsigned group) const {
    writable().chown_tree(real(path), user, group);
  }
  /// Makes a tree durable that `copy_tree` or another program wrote.
  void sync_tree(const std::string& path) const;
  void remove(const std::string& path) const;
  void remove_tree(const std::string& path) const;
  std::unique_ptr<FileLock> try_lock(const std::string& path) const { return writable().try_lock(real(path)); }

 private:
  Disk& writable() const;
  /// Syncs a change that is found already made, since a kill may have come between the change and its sync.
  void sync_again(const std::string& real_folder) const;
  std::string nearest_existing(const std::string& path) const;

  Disk* disk_;
  std::string root_;
  const Permissions* permissions_;
};

/// The free bytes that etcd needs for its WAL: it allocates the current segment and the next, at 64 MB each.
constexpr std::uint64_t room_for_wal = 130'000'000;

constexpr const char* temporary_ending = ".etcdboot-new";
/// The name of the file that is written and then renamed to `path`. The kubelet ignores a name with a leading dot.
std::string temporary_name(const std::string& path);
/// `path` made absolute against the working directory.
std::string absolute(const std::string& path);

}  // namespace etcdboot::host
