#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/diag/descriptor.hpp"

namespace etcdboot::host {

/// A file that appears whole or not at all. Until `commit` it has no name, or else a hidden one that the next write
/// reuses.
class AtomicFile {
 public:
  AtomicFile(std::string path, unsigned mode);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes);
  /// Syncs the file, renames it onto its path and syncs the folder.
  void commit();

 private:
  std::string path_;
  std::string temporary_;
  Descriptor file_;
  bool named_ = false;
  std::uint64_t size_ = 0;
  std::uint64_t flushed_ = 0;
};

constexpr const char* temporary_ending = ".etcdboot-new";
/// The name under which the successor of `path` waits for its rename. The kubelet ignores a name with a leading dot.
std::string temporary_name(const std::string& path);
/// Makes a file's content, or a folder's names, durable.
void sync_path(const std::string& path);

}  // namespace etcdboot::host
