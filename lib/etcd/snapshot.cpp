#include "lib/etcd/snapshot.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/host/atomic_file.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::etcd {
namespace {

// Hashes all of a stream but its last 32 bytes, which should be that hash.
class DigestCheck {
 public:
  void add(std::string_view bytes) {
    size_ += bytes.size();
    if (bytes.size() >= pki::Sha256::size) {
      hash_.add(std::exchange(tail_, {}));
      hash_.add(bytes.substr(0, bytes.size() - pki::Sha256::size));
      bytes.remove_prefix(bytes.size() - pki::Sha256::size);
    }
    tail_ += bytes;
    const auto surplus = tail_.size() - std::min(tail_.size(), pki::Sha256::size);
    hash_.add(tail_.substr(0, surplus));
    tail_.erase(0, surplus);
  }

  std::uint64_t size() const { return size_; }
  /// The digest in hex if it holds, or "".
  std::string finish() { return hash_.finish() == tail_ ? text::to_hex(tail_) : ""; }

 private:
  pki::Sha256 hash_;
  std::string tail_;
  std::uint64_t size_ = 0;
};

}  // namespace

SnapshotFile save_snapshot(Client& client, const std::string& path, Duration stall, const OnProgress& on_progress) {
  host::AtomicFile file(path, 0600);
  DigestCheck check;
  client.snapshot(stall, [&](std::string_view bytes, std::uint64_t remaining) {
    file.append(bytes);
    check.add(bytes);
    on_progress(check.size(), check.size() + remaining);
  });
  SnapshotFile saved{check.size(), check.finish()};
  if (saved.digest.empty())
    throw Error("the snapshot that etcd sent does not match its digest", "run the command again");
  file.commit();
  return saved;
}

SnapshotFile verify_snapshot(const std::string& path, bool needs_digest) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) throw system_failure("read " + path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0)
    throw Error(path + " is empty, or not a regular file", "name a snapshot file");
  // A database is a whole number of pages.
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size % 512 == 0 && !needs_digest) return {size, ""};
  if (size % 512 != pki::Sha256::size) {
    throw Error(path + " has no digest at its end: it is cut short, or is not a snapshot",
                size % 512 == 0
                    ? "use another snapshot; for a db file copied from a data directory, pass --skip-hash-check"
                    : "use another snapshot");
  }
  DigestCheck check;
  std::string buffer(1U << 20U, '\0');
  while (const auto got = ::read(file.get(), buffer.data(), buffer.size())) {
    if (got < 0) throw system_failure("read " + path);
    check_interrupt();
    check.add({buffer.data(), static_cast<std::size_t>(got)});
  }
  SnapshotFile verified{size, check.finish()};
  if (verified.digest.empty())
    throw Error(path + " is corrupt: it does not match its SHA-256 digest", "use another snapshot");
  return verified;
}

}  // namespace etcdboot::etcd
