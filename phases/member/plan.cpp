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

Decision plan_loss_of_key(const cluster::Survey& survey, const cluster::MemberHealth& leaving, const Strings& holders) {
  const auto name = leaving.member.label();
  if (holders != Strings{name} || !check_removal(survey, leaving).empty()) return {};
  return {.question = leaving.may_be_alive() ? "Remove the last holder of the CA key?" : "",
          .notice = name +
                    " is the only member with the CA key, without which the cluster renews no certificate and "
                    "invites no node; copy its ca.key to another member"};
}

}  // namespace etcdboot::phases
