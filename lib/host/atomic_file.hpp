#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/diag/descriptor.hpp"
#include "lib/host/disk.hpp"

namespace etcdboot::host {

/// The real disk's writer. Until `commit` the file has no name, or else a hidden one that the next write reuses.
class AtomicFile : public Writer {
 public:
  AtomicFile(std::string path, unsigned mode);
  ~AtomicFile() override;
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes) override;
  void set_access(const Access& access) override;
  void never_sync() override { syncs_ = false; }
  void commit() override;

 private:
  std::string path_;
  std::string temporary_;
  Descriptor file_;
  bool named_ = false;
  bool syncs_ = true;
  std::uint64_t size_ = 0;
  std::uint64_t flushed_ = 0;
};

}  // namespace etcdboot::host
