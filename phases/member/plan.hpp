#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

struct RemovalPlan : Plan<OnlyStep> {
  cluster::Survey survey;
};

/// `survey` must be confirmed. The plan has no step if it does not list the member.
RemovalPlan plan_removal(cluster::Survey survey, etcd::Id member);

}  // namespace etcdboot::phases
