#pragma once

#include "lib/etcd/bolt_writer.hpp"
#include "lib/etcd/change.hpp"
#include "lib/etcd/snapshot.hpp"

namespace etcdboot::etcd {

/// A new snapshot of one revision, made of a database and the changes after it. It has each live key's own row, and no
/// older history. Members, users and roles are those of the database. Its memory grows only with the keys' names.
class Fold {
 public:
  /// The life of a lease that had ended before anybody asked for it.
  static constexpr std::uint64_t short_life = 60;

  /// `later` has every change after the last revision of `base`, up to `revision`. That may also lie in the history of
  /// `base`. Throws an Error if `base` is damaged, or has a layout that is not known.
  Fold(const Bolt& base, std::uint64_t revision, const Changes& later, const LeaseLives& lives);
  Fold(const Fold&) = delete;
  Fold& operator=(const Fold&) = delete;

  std::uint64_t size() const { return writer_->size() + pki::Sha256::size; }
  SnapshotFile write(const BoltWriter::Sink& sink) const;

 private:
  std::map<std::string, std::string> meta_;
  std::map<std::string, std::string> leases_;
  std::unique_ptr<BoltWriter> writer_;
};

}  // namespace etcdboot::etcd
