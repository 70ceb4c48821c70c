#include "phases/defrag/plan.hpp"

#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"

namespace etcdboot::phases {
namespace {

// A leader that stalls stalls the whole cluster.
void add_defragmentation(DefragPlan& plan, std::size_t index) {
  const auto& member = plan.members.at(index).member;
  const DefragAction action{DefragAction::Kind::defragment, index};
  if (hands_over_leadership(plan.survey, member.id)) plan.add(action, moving_leadership);
  plan.add(action, "defragment " + member.label());
}

bool is_routine_due(const cluster::Survey& survey, const etcd::Status& status, const OwnDatabase& own) {
  constexpr std::uint64_t least_size = 100'000'000;
  // Under heavy writes the file soon grows back.
  const bool has_rested = std::abs(own.now - own.note.defragmented.time) >= 1h / 1s;
  return survey.voters() >= 3 && survey.healthy_voters() == survey.voters() && survey.alarms.empty() && has_rested &&
         status.database_size > least_size && 2 * status.database_in_use < status.database_size;
}

}  // namespace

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
  for (std::size_t i = 0; i < plan.members.size(); ++i) add_defragmentation(plan, i);
  if (std::ranges::count(plan.survey.alarms, etcd::Alarm::no_space, &etcd::Alarm::type) != 0)
    plan.add({Kind::clear_alarm}, "clear the NOSPACE alarm, if every member then has room");
  Strings costs;
  if (old_revisions == OldRevisions::drop) {
    costs.emplace_back(
        "This destroys every earlier value of every key, and every deleted key, for good; a client that "
        "watches or reads from an earlier revision must start over.");
  }
  if (!down.empty() && plan.survey.spare_voters() == 0) {
    costs.push_back("A member serves nothing while it is defragmented, so the cluster will pause, as these are down: " +
                    text::join(down, ", ") + ".");
  }
  if (!costs.empty()) plan.question = text::join(costs, " ") + " Go on?";
  return plan;
}

DefragPlan plan_timed_defrag(cluster::Survey survey, const OwnDatabase& own) {
  DefragPlan plan;
  plan.survey = std::move(survey);
  const auto& all = plan.survey;
  const auto* health = all.find(own.member);
  const auto is_corrupt = [](const etcd::Alarm& alarm) { return alarm.type != etcd::Alarm::no_space; };
  if (!all.is_confirmed() || health == nullptr || !health->status || !health->is_voter() || !health->is_healthy() ||
      std::ranges::any_of(all.alarms, is_corrupt))
    return plan;

  const auto& status = *health->status;
  const auto size = status.database_size;
  const bool has_alarm = std::ranges::count(all.alarms, own.member, &etcd::Alarm::member_id) != 0;
  const bool is_near_quota = own.quota != 0 && size > own.quota / 5 * 4;
  const auto least_gain = std::max(own.quota - std::min(size, own.quota), own.quota / 20);
  // Freed pages show only after a write, and under the alarm there is none.
  const bool may_gain = size > status.database_in_use + least_gain ||
                        (!all.alarms.empty() && own.note.compacted != own.note.defragmented.revision);
  plan.members = {*health};
  if ((is_near_quota && may_gain) || is_routine_due(all, status, own)) {
    plan.findings = check_defrag_room(health->member.label(), status, own.free);
    add_defragmentation(plan, 0);
  }
  if (has_alarm && (!plan.steps.empty() || has_margin(size, own.quota)))
    plan.add({DefragAction::Kind::clear_alarm}, "clear this member's NOSPACE alarm, if it then has room");
  return plan;
}

}  // namespace etcdboot::phases
