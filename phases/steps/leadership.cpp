#include "phases/steps/leadership.hpp"

#include "lib/cluster/alarms.hpp"
#include "lib/cluster/membership.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/reset/plan.hpp"

namespace etcdboot::phases {

Duration membership_patience(const Executor& executor) { return std::clamp<Duration>(executor.timeout(), 10s, 30s); }

void hand_over_leadership(Executor& executor, const ClusterAccess& access, const cluster::Survey& survey,
                          etcd::Id member, const std::function<Findings(const cluster::Survey&, etcd::Id)>& check) {
  const auto heir = cluster::step_down(access.client, survey, member);
  if (heir.empty()) return;
  executor.world.events.step("moved leadership to " + heir);
  if (!check) return;
  auto client = access.client.at(access.client.endpoints());
  Findings findings;
  const auto quorum_survives = [&] {
    const auto now = cluster::take_survey(client, access.leads);
    findings = now.is_confirmed() ? check(now, member) : check_quorum(now);
    return findings.empty();
  };
  poll_until(executor.world.clock, 3s, quorum_survives, 100ms);
  executor.require(findings);
}

void take_member_out(Executor& executor, ClusterAccess& access, const etcd::Member& member) {
  const auto& world = executor.world;
  auto& client = access.client;
  const auto locked =
      executor.plan_under_lock(client, "the removal of " + member.label(), Executor::UnderAlarm::go_on, [&] {
        auto survey = access.survey(3s);
        executor.require(check_quorum(survey));
        auto plan = decide_removal(std::move(survey), member.id);
        executor.require(plan.decision.findings);
        return plan;
      });
  if (!locked || locked->plan.member == 0) return;
  const auto& survey = locked->plan.survey;
  executor.act("", [&] {
    hand_over_leadership(executor, access, survey, member.id, [](const cluster::Survey& now, etcd::Id id) {
      return decide_removal(now, id).decision.findings;
    });
    client.use(survey.endpoints(member.id));
    if (locked->lock) locked->lock->use(client.endpoints());
    locked->confirm();
    world.cancellation.check();
    const HoldCancellation hold(world.cancellation);
    cluster::remove_member(client, member.id, membership_patience(executor));
    world.events.step("removed " + member.label() + " from the cluster");
    if (!survey.alarms.empty()) cluster::clear_stale_alarms(client, world.events, membership_patience(executor));
  });
}

}  // namespace etcdboot::phases
