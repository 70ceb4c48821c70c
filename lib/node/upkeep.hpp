#pragma once

#include "lib/cluster/reports.hpp"
#include "lib/etcd/storage.hpp"
#include "lib/host/files.hpp"

namespace etcdboot::node {

/// What one pass of `maintain` leaves for the next. A pass also works without it.
struct Upkeep {
  struct Failure {
    std::string task = {};
    /// The id of the error.
    std::string id = {};
    std::time_t time = 0;
  };

  /// `Upload::order` of the newest stored config that this member has seen.
  std::uint64_t newest_upload = 0;
  /// The attempt at an upload that was refused, or needs an outage.
  cluster::Attempt attempt = {};
  cluster::BackupNote backup = {};
  /// The period of backups, in seconds; 0 if there are none.
  std::uint64_t backup_period = 0;
  Failure last_failure = {};
  /// How many certificates this node had issued when it last put them all on record.
  std::uint64_t recorded = 0;
};

/// Keeps two passes apart, but not other commands. `save_upkeep` needs this lock. Null if it is held already.
std::unique_ptr<host::FileLock> try_lock_upkeep(const host::Files& files);

/// Empty if the file is damaged, or belongs to another member.
Upkeep load_upkeep(const host::Files& files, const etcd::Identity& member);
void clear_upkeep(const host::Files& files);
/// Skips the write if the file has the same content.
void save_upkeep(const host::Files& files, const etcd::Identity& member, const Upkeep& upkeep);

}  // namespace etcdboot::node
