#pragma once

#include "lib/backup/age.hpp"
#include "lib/cluster/signed_store.hpp"
#include "lib/node/scratch.hpp"
#include "phases/views/snapshot.hpp"

namespace etcdboot::phases {

struct UnpackedSnapshot {
  SnapshotView view;
  /// The folder that holds the file, if the snapshot had to be downloaded, decrypted or decompressed.
  std::unique_ptr<node::Scratch> scratch;
};

/// Downloads, decrypts and decompresses files, as far as each needs it. It writes only in scratch folders.
class Unpacker {
 public:
  /// `identity` is the file that the user has named, or "".
  Unpacker(const World& world, std::string identity, etcd::Checksum checksum, Duration timeout)
      : world_(world), identity_file_(std::move(identity)), checksum_(checksum), timeout_(timeout) {}

  UnpackedSnapshot from_file(const std::string& real_path);
  /// Throws unless its content is what `signature` says, if there is one.
  UnpackedSnapshot from_store(cluster::SignedStore& store, const backup::Snapshot& snapshot,
                              const cluster::BackupSignature* signature);
  bool has_identity() const { return !identity_file_.empty(); }
  /// The content of a small encrypted file.
  std::string decrypt(cluster::SignedStore& store, const std::string& name);
  /// Puts the file that was signed at `path`, still compressed. Its content is not checked.
  void fetch_decrypted(cluster::SignedStore& store, const cluster::BackupSignature& signature,
                       const node::Scratch& scratch, const std::string& path);
  std::unique_ptr<node::Scratch> make_scratch() const;

 private:
  /// Returns the path of the copy.
  std::string download(cluster::SignedStore& store, const std::string& name, const cluster::BackupSignature* signature,
                       const node::Scratch& scratch);
  const backup::Identity& identity(const std::string& subject);
  UnpackedSnapshot unpack(std::unique_ptr<node::Scratch> scratch, const std::string& path, const std::string& origin,
                          std::optional<std::uint64_t> signed_size);

  const World& world_;
  std::string identity_file_;
  std::optional<backup::Identity> identity_;
  etcd::Checksum checksum_;
  Duration timeout_;
};

}  // namespace etcdboot::phases
