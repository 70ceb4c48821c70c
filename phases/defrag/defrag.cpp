#include "phases/defrag/defrag.hpp"

#include <fmt/core.h>

#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/defrag/plan.hpp"
#include "phases/defrag/steps.hpp"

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

// Returns those of the members that turn out to be full all the same.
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
  Executor executor(world, request.controls, {"defrag", Intent::Reach::cluster, OnUnfinished::try_then_continue});
  const auto node = observe_node(world, request.target.cert_dir);
  auto access = access_cluster(world, node, request.target.endpoints);
  executor.require_live();
  const auto decide = [&] {
    auto survey = survey_patiently(world, access, executor.timeout());
    executor.require(check_changeable(survey));
    return decide_defrag(std::move(survey), request.compacts);
  };
  const auto draft = decide();
  const auto locked = executor.plan_under_lock(access.client, "a defrag", Executor::UnderAlarm::go_on, decide);
  const auto& plan = locked ? locked->plan : draft;
  if (locked && request.compacts) executor.act("", [&] { compact_history(executor, access.client); });

  DefragReport report;
  const bool has_alarm = first_where(plan.survey.alarms, [](const etcd::Alarm& alarm) {
                           return alarm.type == etcd::Alarm::no_space;
                         }) != nullptr;
  Strings full;
  for (const auto& health : plan.members) {
    const auto name = health.member.label();
    auto member = access.client.at({health.endpoint});
    auto& sizes = report.members.emplace_back(
        DefragReport::Member{name, health.status->database_size, health.status->database_in_use});
    executor.act("", [&] {
      // Another member may have failed while the last one was at work.
      if (&health != &plan.members.front()) executor.approve(decide().decision);
      locked->confirm();
      world.events.step("defragmenting " + name);
      sizes.bytes_after = defragment(executor, member, request.compacts);
    });
    // With no margin the next write would raise the alarm again.
    if (const auto quota = has_alarm ? known_quota(health.member.id, member.metrics(), node) : 0;
        quota != 0 && sizes.bytes_after > quota - quota / 20)
      full.push_back(
          fmt::format("{} holds {} of its {}", name, text::format_size(sizes.bytes_after), text::format_size(quota)));
  }
  if (has_alarm && full.empty() && locked) {
    full = clear_space_alarms(executor, access.client, plan.members);
    report.has_cleared_alarm = full.empty();
  }
  if (!full.empty()) report.problems = {alarm_stays(full)};
  report.outcome = executor.outcome();
  return report;
}

}  // namespace etcdboot::phases
