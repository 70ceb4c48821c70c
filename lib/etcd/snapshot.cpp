#include "lib/etcd/snapshot.hpp"

#include <utility>

#include "lib/text/encoding.hpp"

namespace etcdboot::etcd {

void DigestCheck::add(std::string_view bytes) {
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

SnapshotFile DigestCheck::finish() {
  const bool matches = hash_.finish() == tail_;
  hash_.add(tail_);
  return {size_, matches ? text::to_hex(tail_) : "", text::to_hex(hash_.finish())};
}

SnapshotFile DigestCheck::verify(const std::string& path, Checksum checksum) {
  if (size_ == 0) throw Error(path + " is empty", "name a snapshot file");
  // A database is a whole number of pages.
  const bool is_bare = size_ % 512 == 0 && checksum == Checksum::optional;
  if (!is_bare && size_ % 512 != pki::Sha256::size) {
    throw Error(path + " has no checksum at its end: it is cut short, or is not a snapshot",
                size_ % 512 == 0
                    ? "use another snapshot; for a db file copied from a data directory, pass --skip-hash-check"
                    : "use another snapshot");
  }
  auto verified = finish();
  if (!is_bare && verified.digest.empty())
    throw Error(path + " is corrupt: it does not match its SHA-256 checksum", "use another snapshot");
  return verified;
}

SnapshotFile stream_snapshot(Client& client, const std::function<void(std::string_view)>& sink, Duration stall,
                             const OnProgress& on_progress) {
  DigestCheck check;
  client.snapshot(stall, [&](std::string_view bytes, std::uint64_t remaining) {
    sink(bytes);
    check.add(bytes);
    on_progress(check.size(), std::max(check.size(), check.size() + remaining));
  });
  auto sent = check.finish();
  if (sent.digest.empty())
    throw Error("the snapshot that etcd sent does not match its checksum", "run the command again");
  return sent;
}

SnapshotFile save_snapshot(Client& client, const host::Files& files, const std::string& path, Duration stall,
                           const OnProgress& on_progress) {
  SnapshotFile saved;
  files.write_with(path, 0600, [&](host::Writer& file) {
    saved = stream_snapshot(
        client, [&](std::string_view bytes) { file.append(bytes); }, stall, on_progress);
  });
  return saved;
}

SnapshotFile verify_snapshot(const host::Files& files, const std::string& path, Checksum checksum) {
  const auto file = files.open(path);
  const auto size = file->size();
  DigestCheck check;
  constexpr std::uint64_t piece = 1U << 20U;
  for (std::uint64_t offset = 0; offset < size; offset += piece)
    check.add(file->read(offset, std::min(piece, size - offset)));
  return check.verify(path, checksum);
}

}  // namespace etcdboot::etcd
