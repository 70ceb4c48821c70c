#pragma once

#include <map>
#include <vector>

#include "lib/cluster/reports.hpp"
#include "lib/etcd/storage.hpp"
#include "lib/host/files.hpp"

namespace etcdboot::node {

/// What passes remember of the member's database.
struct DatabaseNote {
  /// At this time the cluster was at this revision, so all history before it is older.
  struct Mark {
    std::time_t time = 0;
    std::uint64_t revision = 0;
  };

  /// The oldest first.
  std::vector<Mark> marks = {};
  /// The bytes in use at the end of the last pass, or 0.
  std::uint64_t in_use = 0;
  /// The revision before which history is known to be gone.
  std::uint64_t compacted = 0;
  /// When a pass last defragmented the member, and what `compacted` was then.
  Mark defragmented = {};
  bool lacks_room = false;
};

/// A task that has failed, and not succeeded since.
struct FailingTask {
  std::string task = {};
  /// The id, the message and the advice of its last error.
  std::string id = {};
  std::string what = {};
  std::string fix = {};
  /// When it last failed.
  std::time_t time = 0;
  /// How often in a row it has begun its work, and failed.
  std::uint64_t tries = 0;
};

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
  /// By the step of the pass in which each has failed.
  std::map<std::string, FailingTask> failing = {};
  DatabaseNote database = {};
  /// The version of a replaced binary for which a snapshot has been saved.
  std::string saved_for = {};
  /// The last revision that a pass has found in reach in the backup store; 0 unless changes are saved.
  std::uint64_t saved_revision = 0;
  /// Since when passes have left the store without the cluster's present revision, or 0.
  std::time_t behind_since = 0;
};

/// Empty if the file is damaged, or belongs to another member.
Upkeep load_upkeep(const host::Files& files, const etcd::Identity& member);
void clear_upkeep(const host::Files& files);
/// Skips the write if the file has the same content.
void save_upkeep(const host::Files& files, const etcd::Identity& member, const Upkeep& upkeep);

}  // namespace etcdboot::node
