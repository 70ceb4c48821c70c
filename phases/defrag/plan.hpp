#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

struct DefragPlan {
  cluster::Survey survey;
  /// The healthy voters, the leader last.
  std::vector<cluster::MemberHealth> members = {};
  Decision decision = {};
};
/// `survey` must be confirmed.
DefragPlan decide_defrag(cluster::Survey survey, bool compacts);
/// For a timer: `member` alone if that is worth it and costs the cluster nothing, and otherwise none.
DefragPlan decide_timed_defrag(cluster::Survey survey, etcd::Id member);

}  // namespace etcdboot::phases
