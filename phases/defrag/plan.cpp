#include "phases/defrag/plan.hpp"

namespace etcdboot::phases {

DefragPlan plan_defrag(cluster::Survey survey, OldRevisions old_revisions) {
  DefragPlan plan;
  plan.survey = std::move(survey);
  Strings down;
  for (const auto& health : plan.survey.members) {
    const auto name = health.member.label();
    if (health.is_voter() && health.is_healthy()) {
      plan.members.push_back(health);
      continue;
    }
    plan.findings.push_back(
        {ProblemId::skipped, name,
         "skipping " + name + ": " + (health.is_voter() ? health.fault : "a learner cannot be defragmented")});
    if (health.is_voter() && !health.votes()) down.push_back(name);
  }
  std::stable_partition(plan.members.begin(), plan.members.end(),
                        [](const auto& health) { return !health.is_leader(); });
  using Kind = DefragAction::Kind;
  if (old_revisions == OldRevisions::drop) plan.add({Kind::compact}, "drop all history before the present revision");
  for (std::size_t i = 0; i < plan.members.size(); ++i)
    plan.add({Kind::defragment, i}, "defragment " + plan.members[i].member.label());
  if (std::ranges::count(plan.survey.alarms, etcd::Alarm::no_space, &etcd::Alarm::type) != 0)
    plan.add({Kind::clear_alarm}, "clear the NOSPACE alarm, if every member then has room");
  if (!down.empty() && plan.survey.spare_voters() == 0) {
    plan.question = "A member serves nothing while it is defragmented, so the cluster will pause, as these are down: " +
                    text::join(down, ", ") + ". Go on?";
  }
  return plan;
}

DefragPlan plan_timed_defrag(cluster::Survey survey, etcd::Id member) {
  constexpr std::uint64_t least_size = 100'000'000;
  DefragPlan plan;
  plan.survey = std::move(survey);
  const auto& all = plan.survey;
  const auto* own = all.find(member);
  const bool is_sound =
      all.is_confirmed() && all.voters() >= 3 && all.healthy_voters() == all.voters() && all.alarms.empty();
  if (!is_sound || own == nullptr || !own->status || !own->is_voter() || own->is_leader()) return plan;
  if (own->status->database_size <= least_size || 2 * own->status->database_in_use >= own->status->database_size)
    return plan;
  plan.members = {*own};
  plan.add({DefragAction::Kind::defragment}, "defragment " + own->member.label());
  return plan;
}

}  // namespace etcdboot::phases
