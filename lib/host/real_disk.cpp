#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "lib/diag/cancellation.hpp"
#include "lib/host/atomic_file.hpp"

namespace etcdboot::host {
namespace {

namespace fs = std::filesystem;

void raise_if(const std::error_code& code, const std::string& action) {
  if (!code) return;
  errno = code.value();
  throw system_failure(action);
}

bool was_missing() { return errno == ENOENT || errno == ENOTDIR; }

Descriptor open_if_there(const std::string& path, int flags) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | flags));
  if (!file && !was_missing()) throw system_failure("read " + path);
  return file;
}

// Another user may own the tree already, and could swap a folder for a link. So each name is opened relative to its
// open folder.
void chown_entry(int folder, const std::string& name, const std::string& path, const Access& owner) {
  const Descriptor file(::openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file && (was_missing() || errno == ELOOP)) return;
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) throw system_failure("read " + path);
  if (S_ISDIR(status.st_mode)) {
    std::error_code code;
    for (fs::directory_iterator each(path, code), end; !code && each != end; each.increment(code))
      chown_entry(file.get(), each->path().filename(), each->path(), owner);
    raise_if(code, "list " + path);
  }
  if (status.st_uid == owner.user) return;
  if (::fchown(file.get(), owner.user, owner.group) != 0 || (::fsync(file.get()) != 0 && errno != EINVAL))
    throw system_failure("change the owner of " + path);
}

class FileReader : public Reader {
 public:
  FileReader(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
    if (::fstat(file_.get(), &status_) != 0) throw system_failure("read " + path_);
    if (!S_ISREG(status_.st_mode)) throw Error(path_ + " is not a regular file", "name a file");
  }

  std::uint64_t size() const override { return static_cast<std::uint64_t>(status_.st_size); }

  std::string read(std::uint64_t offset, std::size_t size) const override {
    signals().check();
    std::string bytes(size, '\0');
    const auto got = ::pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset));
    if (got < 0) throw system_failure("read " + path_);
    bytes.resize(static_cast<std::size_t>(got));
    return bytes;
  }

 private:
  Descriptor file_;
  std::string path_;
  struct stat status_ {};
};

struct HeldLock : FileLock {
  Descriptor file;
};

class RealDisk : public Disk {
 public:
  Kind kind(const std::string& path) override {
    struct stat status {};
    return ::stat(path.c_str(), &status) != 0 ? Kind::none : S_ISDIR(status.st_mode) ? Kind::folder : Kind::file;
  }

  bool is_link(const std::string& path) override {
    std::error_code ignored;
    return fs::is_symlink(path, ignored);
  }

  std::string without_links(const std::string& path) override {
    std::error_code error;
    auto followed = fs::weakly_canonical(path, error);
    // weakly_canonical stops at a link whose target is missing, so follow those here. The kernel follows up to 40
    // links.
    for (int links = 0; links < 40 && !error; ++links) {
      auto link = followed;
      while (link.has_relative_path() && !is_link(link)) link = link.parent_path();
      if (!is_link(link)) break;
      const auto target = link.parent_path() / fs::read_symlink(link, error);
      if (!error)
        followed = fs::weakly_canonical(link == followed ? target : target / followed.lexically_relative(link), error);
    }
    return error ? path : followed.string();
  }

  std::uint64_t size(const std::string& path) override {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
  }

  std::optional<Access> access(const std::string& path) override {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return std::nullopt;
    return Access{status.st_uid, status.st_gid, status.st_mode & ALLPERMS};
  }

  std::optional<std::string> read(const std::string& path, std::size_t limit) override {
    const auto file = path == "-" ? Descriptor(::dup(STDIN_FILENO)) : open_if_there(path, 0);
    if (!file) return std::nullopt;
    std::string content;
    std::array<char, 16384> buffer;
    while (content.size() < limit) {
      const auto got = ::read(file.get(), buffer.data(), std::min(buffer.size(), limit - content.size()));
      if (got < 0) throw system_failure("read " + path);
      if (got == 0) break;
      content.append(buffer.data(), static_cast<std::size_t>(got));
    }
    return content;
  }

  std::unique_ptr<Reader> open(const std::string& path) override {
    auto file = open_if_there(path, O_NONBLOCK);
    return file ? std::make_unique<FileReader>(std::move(file), path) : nullptr;
  }

  Strings list(const std::string& folder) override {
    Strings names;
    std::error_code code;
    for (fs::directory_iterator each(folder, code), end; !code && each != end; each.increment(code))
      names.push_back(each->path().filename());
    if (code != std::errc::no_such_file_or_directory && code != std::errc::not_a_directory)
      raise_if(code, "list " + folder);
    return names;
  }

  std::uint64_t free_space(const std::string& folder) override {
    std::error_code code;
    const auto space = fs::space(folder, code);
    raise_if(code, "measure the disk of " + folder);
    return ::geteuid() == 0 ? space.free : space.available;
  }

  std::string write_fault(const std::string& folder) override {
    struct statvfs disk {};
    if (::access(folder.c_str(), W_OK) != 0 || ::statvfs(folder.c_str(), &disk) != 0)
      return std::generic_category().message(errno);
    // A file system that does not count blocks or inodes reports a total of 0.
    const bool is_full = (disk.f_blocks != 0 && disk.f_bfree == 0) || (disk.f_files != 0 && disk.f_ffree == 0);
    return kind(folder) != Kind::folder ? std::generic_category().message(ENOTDIR)
           : is_full                    ? std::generic_category().message(ENOSPC)
                                        : "";
  }

  int lock_holder(const std::string& path) override {
    struct stat status {};
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return was_missing() ? 0 : -1;
    // etcd retries its own lock, so holding a shared one for an instant does not harm a member that is starting.
    if (::flock(file.get(), LOCK_SH | LOCK_NB) == 0) return 0;
    ::fstat(file.get(), &status);
    for (const auto& line : text::split(read("/proc/locks", SIZE_MAX).value_or(""), '\n')) {
      const auto row = text::words(line);
      if (row.size() < 6 || row[1] != "FLOCK" || !row[5].ends_with(":" + std::to_string(status.st_ino))) continue;
      if (const auto id = text::parse_unsigned(row[4]).value_or(0); id != 0) return static_cast<int>(id);
    }
    return -1;
  }

  std::unique_ptr<Writer> create(const std::string& path, unsigned mode) override {
    return std::make_unique<AtomicFile>(path, mode);
  }

  void link(const std::string& path, const std::string& target) override {
    if (::symlink(target.c_str(), path.c_str()) != 0) throw system_failure("write " + path);
  }

  void make_folder(const std::string& path, unsigned mode) override {
    if (::mkdir(path.c_str(), mode) != 0 && kind(path) != Kind::folder) throw system_failure("make the folder " + path);
  }

  void rename(const std::string& from, const std::string& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) throw system_failure("move " + from + " to " + to);
  }

  void copy_file(const std::string& from, const std::string& to) override {
    signals().check();
    std::error_code code;
    fs::copy_file(from, to, fs::copy_options::overwrite_existing, code);
    raise_if(code, "copy " + from + " to " + to);
  }

  void set_access(const std::string& path, const Access& access) override {
    if (::chown(path.c_str(), access.user, access.group) != 0 || ::chmod(path.c_str(), access.mode) != 0)
      throw system_failure("change the owner of " + path);
    sync(path);
  }

  void chown_tree(const std::string& path, unsigned user, unsigned group) override {
    chown_entry(AT_FDCWD, path, path, {user, group});
  }

  bool remove(const std::string& path) override {
    if (::unlink(path.c_str()) == 0) return true;
    if (!was_missing()) throw system_failure("remove " + path);
    return false;
  }

  bool remove_tree(const std::string& path) override {
    std::error_code code;
    const auto removed = fs::remove_all(path, code);
    raise_if(code, "remove " + path);
    return removed > 0;
  }

  void sync(const std::string& path) override {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || (::fsync(file.get()) != 0 && errno != EINVAL)) throw system_failure("sync " + path);
  }

  std::unique_ptr<FileLock> try_lock(const std::string& path) override {
    auto lock = std::make_unique<HeldLock>();
    lock->file = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock->file && ::flock(lock->file.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    if (errno != EWOULDBLOCK) throw system_failure("lock " + path);
    return nullptr;
  }
};

}  // namespace

Disk& real_disk() {
  static RealDisk instance;
  return instance;
}

}  // namespace etcdboot::host
