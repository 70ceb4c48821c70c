#include "lib/host/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "lib/diag/error.hpp"
#include "lib/host/files.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::host {

AtomicFile::AtomicFile(std::string path, unsigned mode) : path_(std::move(path)), temporary_(temporary_name(path_)) {
  struct stat status {};
  if (::stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error("cannot write " + path_ + ": it is not a regular file", "name a file");
  }
  // Naming the file later goes through /proc. The kubelet logs an error for each nameless file in its folder.
  if (::access("/proc/self/fd", F_OK) == 0 && !path::parent(path_).ends_with("/manifests")) {
    file_ = Descriptor(::open(path::parent(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  }
  if (!file_) {
    ::unlink(temporary_.c_str());
    file_ = Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    named_ = static_cast<bool>(file_);
  }
  if (!file_) throw system_failure("write " + path_);
  ::fchmod(file_.get(), mode);  // A file system without modes leaves it as it is.
}

AtomicFile::~AtomicFile() {
  if (named_) ::unlink(temporary_.c_str());
}

void AtomicFile::append(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const auto written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) throw system_failure("write " + path_);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  // Start the disk on a large file early, so that the final sync has little left to do.
  constexpr std::uint64_t batch = 16U << 20U;
  if (!syncs_ || size_ - flushed_ < batch) return;
  ::sync_file_range(file_.get(), static_cast<off_t>(flushed_), static_cast<off_t>(size_ - flushed_),
                    SYNC_FILE_RANGE_WRITE);
  flushed_ = size_;
}

void AtomicFile::set_access(const Access& access) {
  if (::fchown(file_.get(), access.user, access.group) == 0) {
    ::fchmod(file_.get(), access.mode);
  } else if (errno != EPERM) {
    throw system_failure("write " + path_);
  }
}

void AtomicFile::commit() {
  if (syncs_ && ::fsync(file_.get()) != 0) throw system_failure("write " + path_);
  if (!named_) {
    ::unlink(temporary_.c_str());
    const auto self = "/proc/self/fd/" + std::to_string(file_.get());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw system_failure("write " + path_);
    }
    named_ = true;
  }
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) throw system_failure("write " + path_);
  named_ = false;
}

}  // namespace etcdboot::host
