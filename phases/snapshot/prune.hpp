#pragma once

#include "phases/snapshot/backup.hpp"

namespace etcdboot::phases {

/// Deletes what one history no longer needs in a store.
class Pruner {
 public:
  Pruner(const World& world, cluster::SignedStore& store, const BackupWriter& writer,
         const backup::HistoryName& history)
      : world_(world), store_(store), writer_(writer), history_(history) {}

  /// `expected` is the name of a snapshot that is taken to be there, or "".
  bool has_work(const std::string& expected = "");
  /// Goes on past a file that it cannot delete, and then throws. For use within a step.
  void run();

  /// The names of the snapshots that are deleted.
  Strings deleted;
  /// Why their old versions stay in a versioned bucket, or "".
  std::string versions_fault;

 private:
  bool is_sound(const std::string& name);
  /// The date before which no snapshot needs a segment. The first call lists those segments.
  std::time_t start_of_changes();
  /// Of what the store lists, with these files as if it had them too.
  Strings surplus(backup::Listing more = {});
  void free_versions();

  const World& world_;
  cluster::SignedStore& store_;
  const BackupWriter& writer_;
  backup::HistoryName history_;
  std::string expected_;
  std::optional<std::time_t> start_of_changes_;
};

}  // namespace etcdboot::phases
