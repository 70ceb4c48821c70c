#pragma once

#include "lib/cluster/survey.hpp"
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
/// Plans for a timer: defragments only `member`, and only if that is worth it and costs the cluster nothing.
DefragPlan plan_timed_defrag(cluster::Survey survey, etcd::Id member);

}  // namespace etcdboot::phases
