#include "phases/member/stop.hpp"

#include "lib/layers/node_layer.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/member/plan.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

// The note goes first, and counts only once the definition is gone. So a stop needs no journal.
void take_definition_away(Executor& executor, const NodeView& node, const member::Spec& member,
                          const cluster::Survey& survey) {
  const auto& world = executor.world;
  auto state = node.state;
  state.stopped_member = member.text();
  if (survey.find_told(node.identity.member_id) != nullptr)
    layers::note_membership(state, survey, node.identity.member_id);
  node::save_state(world.files, state);
  world.events.step("stopping etcd");
  const HoldCancellation hold(world.cancellation);
  try {
    world.supervisor.member().stop(member, supervisor::Service::Stop::for_good, executor.timeout());
  } catch (const Error& error) {
    // Else the member could stop at any later time, when another node has the lock and counts on it.
    world.supervisor.member().start(member);
    node::save_state(world.files, node.state);
    throw error.followed_by(member.name() + " is set to start, as before", "");
  }
  world.events.step("stopped " + member.name() + "; `etcdboot member start` starts it again");
}

void await_started(Executor& executor, const member::Spec& member) {
  const auto& world = executor.world;
  StartingMember starting(world, world.supervisor.member(), member);
  try {
    starting.await_healthy(executor.timeout());
  } catch (const Error& error) {
    throw error.followed_by(member.name() + " is set to start, and does not serve yet", "see `etcdboot doctor`");
  }
  world.events.step(member.name() + " is healthy on etcd " + starting.status().version);
}

}  // namespace

std::string stop_member(const World& world, const Controls& controls) {
  Executor executor(world, controls, {"member stop"});
  executor.require_live();
  const auto node = executor.observer.node();
  const auto& member = node.require_member();
  if (node.is_stopped() && !node.data.is_open.is_yes()) {
    world.events.step(member.name() + " is stopped already");
    return member.name();
  }
  executor.require(check_holds_database(world, node));
  executor.check(
      [&] { return world.supervisor.check(member, supervisor::Purpose::stop_member, executor.supervisor_patience()); });

  const auto id = node.identity.member_id;
  const auto make_plan = [&] { return plan_stop(executor.observer.survey(executor.timeout()), id, member.name()); };
  Locked<SurveyedPlan> locked{nullptr, make_plan()};
  if (node.data.is_open.is_no() && !locked.plan.survey.is_confirmed()) {
    locked.plan.findings.clear();  // The cluster has nothing to lose by it.
  } else {
    executor.check([&] { return check_quorum(locked.plan.survey); });
    locked = executor.plan_under_lock(executor.observer.client(), "the stop of " + member.name(),
                                      Executor::UnderAlarm::refuse, make_plan);
  }
  const auto& survey = locked.plan.survey;
  executor.run(locked.plan, [&](OnlyStep /*step*/) {
    if (locked.lock) {
      hand_over_leadership(executor, survey, id, check_restart);
      locked.lock->use(survey.endpoints(id));
      locked.confirm();
    }
    take_definition_away(executor, node, member, survey);
  });
  return member.name();
}

std::string start_member(const World& world, const Controls& controls) {
  Executor executor(world, controls, {"member start"});
  executor.require_live();
  const auto node = executor.observer.node();
  const auto& member = node.require_member();
  if (!node.installed || !node.data.is_open.is_yes()) {
    executor.require(check_holds_database(world, node));
    executor.require(check_can_start(node, missing_mounts_of(world, {member})));
    executor.check([&] {
      return world.supervisor.check(member, supervisor::Purpose::run_member, executor.supervisor_patience());
    });
    executor.run("start " + member.name(), [&] { world.supervisor.member().start(member); });
  }
  executor.housekeeping([&] {
    if (auto state = node.state; !std::exchange(state.stopped_member, "").empty()) executor.save_state(state);
    await_started(executor, member);
  });
  return member.name();
}

}  // namespace etcdboot::phases
