#include "phases/defrag/plan.hpp"

namespace etcdboot::phases {

DefragPlan decide_defrag(cluster::Survey survey, bool compacts) {
  DefragPlan plan{std::move(survey)};
  auto& decision = plan.decision;
  Strings down;
  for (const auto& health : plan.survey.members) {
    const auto name = health.member.label();
    if (health.is_voter() && health.is_healthy()) {
      plan.members.push_back(health);
      continue;
    }
    decision.findings.push_back(
        {ProblemId::skipped, name,
         "skipping " + name + ": " + (health.is_voter() ? health.fault : "a learner cannot be defragmented")});
    if (health.is_voter() && !health.votes()) down.push_back(name);
  }
  if (compacts) decision.actions.emplace_back("drop all history before the present revision");
  Strings names;
  for (const auto& health : plan.members) names.push_back(health.member.label());
  decision.actions.push_back("defragment " + text::join(names, ", "));
  std::stable_partition(plan.members.begin(), plan.members.end(),
                        [](const auto& health) { return !health.is_leader(); });
  if (!down.empty() && plan.survey.spare_voters() == 0) {
    decision.question =
        "A member serves nothing while it is defragmented, so the cluster will pause, as these are down: " +
        text::join(down, ", ") + ". Go on?";
  }
  return plan;
}

DefragPlan decide_timed_defrag(cluster::Survey survey, etcd::Id member) {
  constexpr std::uint64_t least_size = 100'000'000;
  DefragPlan plan{std::move(survey)};
  const auto& all = plan.survey;
  const auto* own = all.find(member);
  const bool is_sound =
      all.is_confirmed() && all.voters() >= 3 && all.healthy_voters() == all.voters() && all.alarms.empty();
  if (!is_sound || own == nullptr || !own->status || !own->is_voter() || own->is_leader()) return plan;
  if (own->status->database_size <= least_size || 2 * own->status->database_in_use >= own->status->database_size)
    return plan;
  plan.members = {*own};
  plan.decision.actions = {"defragment " + own->member.label()};
  return plan;
}

}  // namespace etcdboot::phases
