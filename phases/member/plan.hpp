#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

struct SurveyedPlan : Plan<OnlyStep> {
  cluster::Survey survey;
};

/// `survey` must be confirmed. The plan has no step if it does not list the member.
SurveyedPlan plan_removal(cluster::Survey survey, etcd::Id member);

SurveyedPlan plan_stop(cluster::Survey survey, etcd::Id member, const std::string& name);
/// The member would start on its own data.
Findings check_can_start(const NodeView& node, const Strings& missing_mounts);

/// Asks before the last of the `holders` of the CA key goes. One that is down is out of reach already, and its removal
/// may be what repairs the cluster, so that only gets a notice.
Decision plan_loss_of_key(const cluster::Survey& survey, const cluster::MemberHealth& leaving, const Strings& holders);

}  // namespace etcdboot::phases
