#include "phases/member/plan.hpp"

#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {

RemovalPlan plan_removal(cluster::Survey survey, etcd::Id member) {
  RemovalPlan plan;
  plan.survey = std::move(survey);
  const auto* health = plan.survey.find(member);
  if (health == nullptr) return plan;
  plan.findings = check_removal(plan.survey, *health);
  if (hands_over_leadership(plan.survey, member)) plan.add(OnlyStep::run, moving_leadership);
  plan.add(OnlyStep::run, "remove " + health->member.label() + " from the cluster");
  return plan;
}

}  // namespace etcdboot::phases
