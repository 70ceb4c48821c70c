#include "phases/member/plan.hpp"

#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"

namespace etcdboot::phases {

SurveyedPlan plan_removal(cluster::Survey survey, etcd::Id member) {
  SurveyedPlan plan;
  plan.survey = std::move(survey);
  const auto* health = plan.survey.find(member);
  if (health == nullptr) return plan;
  plan.findings = check_removal(plan.survey, *health);
  if (hands_over_leadership(plan.survey, member)) plan.add(OnlyStep::run, moving_leadership);
  plan.add(OnlyStep::run, "remove " + health->member.label() + " from the cluster");
  return plan;
}

SurveyedPlan plan_stop(cluster::Survey survey, etcd::Id member, const std::string& name) {
  SurveyedPlan plan;
  plan.survey = std::move(survey);
  const auto& now = plan.survey;
  plan.findings = check_quorum(now);
  if (now.is_confirmed() && now.voting(member) < cluster::Survey::majority(now.voters())) {
    if (check_restart(now, member).empty()) {
      plan.findings.push_back({ProblemId::outage, name,
                               "with one or two voters, the cluster is down for as long as " + name + " is stopped",
                               "if that is meant, pass --ignore-preflight-errors=Outage"});
    } else {
      plan.findings.push_back({ProblemId::breaks_quorum, name,
                               "stopping " + name + " would break quorum, as these are down: " + now.faults(member),
                               "run this again once they are back"});
    }
  }
  if (hands_over_leadership(now, member)) plan.add(OnlyStep::run, moving_leadership);
  plan.add(OnlyStep::run, "stop " + name + ", until `etcdboot member start`");
  return plan;
}

Findings check_can_start(const NodeView& node, const Strings& missing_mounts) {
  if (!missing_mounts.empty()) return check_mounted(missing_mounts);
  if (node.data.wal.may_hold_history()) return {};
  auto wiped = wiped_member(node, "it is not in " + node.data.directory);
  wiped.fix = "if it has moved, run `etcdboot apply` with the new dataDir; if it is lost, " + wiped.fix;
  return {wiped};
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
