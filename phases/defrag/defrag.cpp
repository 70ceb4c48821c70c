#include "phases/defrag/defrag.hpp"

#include <fmt/core.h>

#include <span>

#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/defrag/plan.hpp"
#include "phases/defrag/steps.hpp"
#include "phases/snapshot/capture.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

// A member weighs each new lease against its own quota, and raises the alarm again if it is full.
bool takes_a_lease(etcd::Client member) {
  try {
    member.revoke_lease(member.grant_lease(5s));
    return true;
  } catch (const etcd::Failure& failure) {
    if (!failure.is_alarm()) throw;
    return failure.cause() != etcd::Cause::no_space;
  }
}

Finding alarm_stays(const Strings& full) {
  return {ProblemId::alarm, "NOSPACE", "the NOSPACE alarm stays: " + text::join(full, ", "),
          "delete keys and run `etcdboot defrag --compact`, which drops all history; or run `etcdboot apply --local "
          "--etcd-arg quota-backend-bytes=BYTES` on each node, and then this command again"};
}

Strings members_without_room(const etcd::Client& client, const NodeView& node, const DefragPlan& plan,
                             const DefragReport& report) {
  Strings full;
  for (std::size_t i = 0; i < plan.members.size(); ++i) {
    const auto& health = plan.members[i];
    const auto& sizes = report.members.at(i);
    const auto quota = known_quota(health.member.id, client.at({health.endpoint}).metrics(), node);
    if (sizes.bytes_after && !has_margin(*sizes.bytes_after, quota))
      full.push_back(fmt::format("{} holds {} of its {}", sizes.name, text::format_size(*sizes.bytes_after),
                                 text::format_size(quota)));
  }
  return full;
}

// Another node's disk is known only by what its last pass has reported.
Findings check_disks(Executor& executor, const NodeView& node, const cluster::Survey& survey,
                     std::span<const cluster::MemberHealth> members) {
  const auto& world = executor.world;
  SharedView shared;
  world.if_possible("the other members' disks are not known: ", [&] {
    shared = observe_shared_trust(executor.observer.client(), survey.cluster_id, node.certificates);
  });
  Findings findings;
  for (const auto& planned : members) {
    const auto* health = survey.find(planned.member.id);
    if (health == nullptr || !health->status) continue;
    const auto name = health->member.label();
    const auto* report = shared.report_of(health->member.id);
    if (node.member && health->member.id == node.identity.member_id) {
      append(findings, check_defrag_room(name, *health->status, world.files.free_space(node.data.directory)));
    } else if (report != nullptr && report->lacks_room) {
      findings.push_back(
          {ProblemId::disk_space, name, name + " reports that its disk has no room for a defragmentation",
           survey.alarms.empty() ? "free some space there, and run `etcdboot maintain` there"
                                 : "free some space there; under the alarm no report is renewed, so then run `etcdboot "
                                   "maintain` on each node, which frees its own member"});
    }
  }
  return findings;
}

// Clears the NOSPACE alarms, and returns the members that turn out to be full all the same.
Strings clear_space_alarms(Executor& executor, etcd::Client& client,
                           const std::vector<cluster::MemberHealth>& members) {
  for (const auto& alarm : client.alarms()) {
    if (alarm.type == etcd::Alarm::no_space) client.clear(alarm);
  }
  for (const auto& health : members) {
    if (!takes_a_lease(client.at({health.endpoint}))) return {health.member.label() + " is still at its quota"};
  }
  executor.world.events.step("cleared the NOSPACE alarm");
  return {};
}

}  // namespace

DefragReport defrag(const World& world, const DefragRequest& request) {
  Executor executor(world, request.controls, {"defrag", Intent::Reach::cluster, OnUnfinished::try_then_continue},
                    request.target);
  const auto node = executor.observer.node();
  auto& client = executor.observer.connect(node).client;
  executor.require_live();
  const auto old_revisions = request.compacts ? OldRevisions::drop : OldRevisions::keep;
  const auto make_plan = [&] {
    auto survey = executor.observer.survey(executor.timeout());
    executor.require(check_changeable(survey));
    return plan_defrag(std::move(survey), old_revisions);
  };
  // The refusals and the question come before the lock, which must not wait for a person.
  const auto draft = make_plan();
  if (!request.compacts) executor.check([&] { return check_disks(executor, node, draft.survey, draft.members); });
  executor.approve(draft);
  const auto locked = executor.plan_under_lock(client, "a defrag", Executor::UnderAlarm::go_on, make_plan);
  const auto& plan = locked.plan;

  DefragReport report;
  for (const auto& health : plan.members) {
    report.members.push_back({health.member.label(), health.status->database_size});
    if (!request.compacts) report.members.back().bytes_after = health.status->database_in_use;
  }
  Strings full;
  executor.run(plan, [&](const DefragAction& action) {
    if (action.kind == DefragAction::Kind::compact)
      return compact_history(executor, client, save_changes_before_compaction(executor, node, plan.survey));
    if (action.kind == DefragAction::Kind::clear_alarm) {
      full = members_without_room(client, node, plan, report);
      if (full.empty()) full = clear_space_alarms(executor, client, plan.members);
      report.has_cleared_alarm = full.empty();
      return;
    }
    const auto& health = plan.members.at(action.member);
    auto member = client.at({health.endpoint});
    if (request.compacts) await_compaction(executor, member);
    // Another member may have failed while the last one was at work.
    const auto fresh = make_plan();
    executor.approve(fresh);
    executor.check([&] { return check_disks(executor, node, fresh.survey, {&health, 1}); });
    locked.confirm();
    auto& sizes = report.members.at(action.member);
    world.events.step("defragmenting " + sizes.name);
    sizes.bytes_after = defragment(executor, fresh.survey, health);
  });
  // Where the steps were only named, the sizes are estimates.
  if (plan.has({DefragAction::Kind::clear_alarm}) && !report.has_cleared_alarm && full.empty())
    full = members_without_room(client, node, plan, report);
  if (!full.empty()) report.problems = {alarm_stays(full)};
  return report;
}

}  // namespace etcdboot::phases
