#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lib/etcd/client.hpp"
#include "lib/host/files.hpp"
#include "lib/pki/crypto.hpp"

/// Snapshot files as etcdctl has them: the database, and then its SHA-256.
namespace etcdboot::etcd {

struct SnapshotFile {
  std::uint64_t size = 0;
  /// The checksum at the file's end, in hex; empty for a bare database file.
  std::string digest;
  /// The hash of the whole file, as `sha256sum` gives it.
  std::string sha256;
};

using OnProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Hands a snapshot to `sink` as it arrives. Throws at the end if its checksum does not match.
SnapshotFile stream_snapshot(Client& client, const std::function<void(std::string_view)>& sink, Duration stall,
                             const OnProgress& on_progress);
/// Streams a snapshot to `path`, which is replaced only once its checksum matches.
SnapshotFile save_snapshot(Client& client, const host::Files& files, const std::string& path, Duration stall,
                           const OnProgress& on_progress);

/// A database file that was copied from a data directory has no checksum.
enum class Checksum { required, optional };

/// Hashes all of a stream but its last 32 bytes, which should be that hash.
class DigestCheck {
 public:
  void add(std::string_view bytes);
  std::uint64_t size() const { return size_; }
  /// The result's digest is empty unless the checksum matches.
  SnapshotFile finish();
  /// As `finish`, but throws as `verify_snapshot` does.
  SnapshotFile verify(const std::string& path, Checksum checksum);

 private:
  pki::Sha256 hash_;
  std::string tail_;
  std::uint64_t size_ = 0;
};

/// Throws an Error if the file is truncated or corrupt, or lacks a checksum that is required.
SnapshotFile verify_snapshot(const host::Files& files, const std::string& path, Checksum checksum);

}  // namespace etcdboot::etcd
