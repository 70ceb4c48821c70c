#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/text/strings.hpp"
#include "tests/simulation/random.hpp"

namespace etcdboot::sim {

struct Inode;
using File = std::shared_ptr<Inode>;

struct Inode {
  enum class Kind { file, folder, link };
  using Names = std::map<std::string, File, std::less<>>;

  Kind kind = Kind::file;
  /// A file's bytes, or a link's target.
  std::string content = {};
  bool is_synced = true;
  Names names = {};
  Names durable_names = {};
  /// The process that holds its `flock`.
  int holder = 0;
  Duration written_at = {};

  bool is_folder() const { return kind == Kind::folder; }
};

/// One node's disk, in memory. A folder's names and a file's content each survive a power cut only once synced.
/// A change that cannot be made throws an Error.
class FileSystem {
 public:
  /// Null if it is not there. Links are followed.
  File find(std::string_view path) const;
  bool has(std::string_view path) const { return find(path) != nullptr; }
  /// Empty if it is not there.
  const std::string& content(std::string_view path) const;
  Strings list(std::string_view folder) const;

  void place(const std::string& path, File file);
  void rename(const std::string& from, const std::string& to);
  bool remove(const std::string& path);
  void sync(const std::string& path);

  /// For etcd, the kubelet and the operator: these make missing folders, and are durable at once if `is_synced`.
  File make_folders(const std::string& path, bool is_synced = true);
  File write(const std::string& path, std::string content, bool is_synced = true);
  void erase(const std::string& path);

  /// What was not synced is lost, but for a share that the kernel happened to write back.
  void cut_power(Random& random);
  /// An independent copy with all of it synced.
  FileSystem copy() const;
  static File copy_of(const Inode& inode);

 private:
  struct Move {
    File from;
    std::string old_name;
    File to;
    std::string new_name;
    File moved;
  };

  File folder_of(const std::string& path) const;
  void sync_inode(const File& file);
  void write_back(const File& file, Random& random, std::size_t share);

  File root_ = std::make_shared<Inode>(Inode{Inode::Kind::folder});
  /// Renames between folders that are not durable yet. A journalling file system commits both halves together.
  std::vector<Move> moves_;
};

}  // namespace etcdboot::sim
