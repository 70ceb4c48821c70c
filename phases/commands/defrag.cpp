#include "phases/commands/defrag.hpp"

#include <fmt/core.h>

#include "phases/decide/cluster_checks.hpp"
#include "phases/operations/defrag.hpp"
#include "phases/operations/resume.hpp"

namespace etcdboot::phases {
namespace {

std::uint64_t quota_of(etcd::Client& member, const NodeView& node) {
  if (const auto told = member.quota(); told != 0) return told;
  const auto typed =
      node.member ? text::parse_go_unsigned(node.member->settings().get("quota-backend-bytes")).value_or(0) : 0;
  return typed != 0 ? typed : 2ULL << 30U;
}

void clear_space_alarms(Executor& executor, etcd::Client& client, const Strings& full, DefragReport& report) {
  if (!full.empty()) {
    report.problems = {{"Alarm", Severity::guard, "NOSPACE", "the NOSPACE alarm stays: " + text::join(full, ", "),
                        "delete keys and run `etcdboot defrag --compact`, which drops all history; or on each node, "
                        "`etcdboot apply --local --etcd-arg quota-backend-bytes=BYTES`"}};
    return;
  }
  if (executor.is_dry_run()) return;
  for (const auto& alarm : client.alarms()) {
    if (alarm.type != etcd::Alarm::no_space) continue;
    client.clear(alarm);
    report.has_cleared_alarm = true;
  }
  if (report.has_cleared_alarm) executor.world.events.step("cleared the NOSPACE alarm");
}

}  // namespace

DefragReport defrag(const World& world, const DefragRequest& request) {
  Executor executor(world, request.controls, {"defrag", Intent::Reach::cluster, Intent::Need::nothing},
                    resume_operation);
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
    if (const auto quota = plan.survey.alarms.empty() ? UINT64_MAX : quota_of(member, node);
        sizes.bytes_after > quota - quota / 20)
      full.push_back(
          fmt::format("{} holds {} of its {}", name, text::format_size(sizes.bytes_after), text::format_size(quota)));
  }
  if (!plan.survey.alarms.empty()) clear_space_alarms(executor, access.client, full, report);
  report.outcome = executor.outcome();
  return report;
}

}  // namespace etcdboot::phases
