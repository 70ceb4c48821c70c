#include "phases/operations/remove.hpp"

#include "lib/cluster/membership.hpp"
#include "phases/decide/cluster_checks.hpp"

namespace etcdboot::phases {

Duration membership_patience(const Executor& executor) { return std::clamp<Duration>(executor.timeout(), 10s, 30s); }

void hand_over_leadership(const World& world, const etcd::Client& client, const cluster::Survey& survey,
                          etcd::Id member) {
  if (const auto heir = cluster::step_down(client, survey, member); !heir.empty())
    world.events.step("moved leadership to " + heir);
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
    hand_over_leadership(world, client, survey, member.id);
    client.use(survey.endpoints(member.id));
    if (locked->lock) locked->lock->use(client.endpoints());
    locked->confirm();
    world.cancellation.check();
    const HoldCancellation hold(world.cancellation);
    cluster::remove_member(client, member.id, membership_patience(executor));
    world.events.step("removed " + member.label() + " from the cluster");
  });
}

}  // namespace etcdboot::phases
