#include "phases/steps/downgrade.hpp"

#include "phases/checks/versions.hpp"

namespace etcdboot::phases {
namespace {

Pending pending_quorum(const cluster::Survey& survey) {
  return {"a quorum", 0, 0, survey.faults(), "see `etcdboot status`"};
}

// A call whose outcome is not known shows in the next survey.
void send_once(const std::function<void()>& call) {
  try {
    call();
  } catch (const etcd::Failure& failure) {
    if (!failure.is_passing()) throw;
  }
}

}  // namespace

void lower_versions(const Executor& executor, ClusterAccess& access, const flags::Version& target,
                    const std::function<void()>& confirm_lock) {
  const auto& world = executor.world;
  executor.await([&]() -> std::optional<Pending> {
    const auto survey = access.with_versions(access.survey());
    if (!survey.is_confirmed()) return pending_quorum(survey);
    const auto above = members_above(survey, target);
    if (above.empty() && is_held_at(survey, target)) return std::nullopt;
    if (can_enable_downgrade(survey, target)) {
      confirm_lock();
      world.events.step("enabling etcd's downgrade to " + target.series());
      send_once([&] { access.client.enable_downgrade(target); });
    }
    world.clock.pause(250ms);
    if (above.empty()) return Pending{"the cluster to end its upgrade, before which etcd takes no downgrade", 1};
    return Pending{"every member's cluster and storage versions to be " + target.series(), 2,
                   survey.members.size() - above.size(), "not so on " + text::join(above, ", "),
                   "see etcd's log there; it lowers the versions only while every member is up"};
  });
}

void cancel_downgrade(const Executor& executor, ClusterAccess& access) {
  bool was_sent = false;
  executor.await([&]() -> std::optional<Pending> {
    const auto survey = access.with_versions(access.survey());
    if (!survey.is_confirmed()) return pending_quorum(survey);
    if (!survey.is_downgrading) return std::nullopt;
    was_sent = true;
    send_once([&] { access.client.cancel_downgrade(); });
    executor.world.clock.pause(100ms);
    return Pending{"etcd to cancel its downgrade"};
  });
  if (was_sent) executor.world.events.step("cancelled etcd's downgrade");
}

void await_end_if_all_are_back(const Executor& executor, ClusterAccess& access) {
  const auto& world = executor.world;
  const auto has_nothing_to_wait_for = [&] {
    const auto survey = access.with_versions(access.survey());
    const auto minor = survey.cluster_version().value_or(flags::Version()).minor;
    return !survey.is_downgrading || std::ranges::any_of(survey.members, [&](const cluster::MemberHealth& each) {
      return each.version().value_or(flags::Version()).minor != minor;
    });
  };
  // It never does with downgrade-check-time=0.
  if (!poll_until(world.clock, world.events, "etcd to end its downgrade", 15s, has_nothing_to_wait_for, 250ms))
    world.events.warn_on_failure([&] { cancel_downgrade(executor, access); }, "see `etcdboot status`");
}

}  // namespace etcdboot::phases
