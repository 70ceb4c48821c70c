#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

struct RemovalPlan : Plan<OnlyStep> {
  cluster::Survey survey;
};

/// `survey` must be confirmed. The plan has no step if it does not list the member.
RemovalPlan plan_removal(cluster::Survey survey, etcd::Id member);

/// Asks before the last of the `holders` of the CA key goes. One that is down is out of reach already, and its removal
/// may be what repairs the cluster, so that only gets a notice.
Decision plan_loss_of_key(const cluster::Survey& survey, const cluster::MemberHealth& leaving, const Strings& holders);

}  // namespace etcdboot::phases
