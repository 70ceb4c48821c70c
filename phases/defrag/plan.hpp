#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/node/upkeep.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

struct DefragAction {
  enum class Kind { compact, defragment, clear_alarm };
  Kind kind;
  /// For `defragment`: the index of the member in the plan.
  std::size_t member = 0;

  bool operator==(const DefragAction&) const = default;
};

struct DefragPlan : Plan<DefragAction> {
  cluster::Survey survey;
  /// The healthy voters, the leader last.
  std::vector<cluster::MemberHealth> members = {};
};

/// What becomes of the keys' older revisions.
enum class OldRevisions { keep, drop };
/// `survey` must be confirmed.
DefragPlan plan_defrag(cluster::Survey survey, OldRevisions old_revisions);
/// This node's member, as a pass sees it.
struct OwnDatabase {
  etcd::Id member = 0;
  /// 0 if it has none.
  std::uint64_t quota = 0;
  /// The free bytes on its disk.
  std::uint64_t free = 0;
  node::DatabaseNote note = {};
  std::time_t now = 0;
};

/// Whether a database of this size is clear of its quota. With no margin the next write would raise the alarm again.
inline bool has_margin(std::uint64_t size, std::uint64_t quota) { return quota == 0 || size <= quota - quota / 20; }

/// Plans for a timer, which defragments only its own member: if that is worth it and costs the cluster nothing, or if
/// the quota would stop all writes, or has. It then clears the member's NOSPACE alarm.
DefragPlan plan_timed_defrag(cluster::Survey survey, const OwnDatabase& own);

}  // namespace etcdboot::phases
