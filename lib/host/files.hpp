#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/text/strings.hpp"

namespace etcdboot::host {

/// The host's files, below `--rootfs` if that is given. Each change is durable when its call returns. A failure is
/// an Error that names the path; a missing file is none, unless it is the source of a rename or copy.
class Files {
 public:
  explicit Files(std::string root = "");

  bool is_rooted() const { return !root_.empty(); }
  /// The path to give the system.
  std::string real(const std::string& path) const;

  bool exists(const std::string& path) const;
  bool is_folder(const std::string& path) const;
  std::optional<std::string> read(const std::string& path) const;
  /// The last `size` bytes.
  std::string read_tail(const std::string& path, std::size_t size) const;
  /// The names in a folder, sorted.
  Strings list(const std::string& folder) const;
  std::uint64_t size_of_tree(const std::string& path) const;
  /// The bytes free where `path` is or would be.
  std::uint64_t free_space(const std::string& path) const;
  /// Why no file can be written in `folder` or its nearest existing parent, or "". Leaves no trace.
  std::string write_fault(const std::string& folder) const;

  /// Replaces the file in one step, making its folders. False, and the file untouched, if it held `content` already.
  bool write(const std::string& path, std::string_view content, unsigned mode = 0600) const;
  /// Replaces the file by a symbolic link, in one step.
  void link(const std::string& path, const std::string& target) const;
  /// Missing parents get mode 0755.
  void make_folder(const std::string& path, unsigned mode) const;
  void rename(const std::string& from, const std::string& to) const;
  void copy_tree(const std::string& from, const std::string& to) const;
  void remove(const std::string& path) const;
  void remove_tree(const std::string& path) const;

 private:
  std::string nearest_existing(const std::string& path) const;

  std::string root_;
};

/// A file that the user named, or standard input for `-`, cut after `limit` + 1 bytes. Throws an invalid-input Error.
std::string read_input(const std::string& path, std::size_t limit);
/// `path` made absolute against the working directory.
std::string absolute(const std::string& path);

}  // namespace etcdboot::host
