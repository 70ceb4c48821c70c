#include "phases/rollout/cancel.hpp"

#include "phases/checks/cluster.hpp"
#include "phases/checks/versions.hpp"
#include "phases/steps/downgrade.hpp"

namespace etcdboot::phases {

void cancel_enabled_downgrade(const World& world, const ClusterTarget& target, const Controls& controls) {
  Executor executor(world, controls, {"rollout cancel-downgrade", Intent::Reach::cluster, OnUnfinished::leave}, target);
  auto& access = executor.observer.cluster();
  executor.require_live();
  const auto make_plan = [&] {
    const auto survey = access.with_versions(executor.observer.survey(executor.timeout()));
    executor.require(check_quorum(survey));
    Plan<OnlyStep> plan;
    if (survey.is_downgrading) plan.add(OnlyStep::run, cancelling_downgrade);
    return plan;
  };
  if (make_plan().steps.empty()) return world.events.step("no downgrade is enabled");
  // The versions must not rise while another node puts its member on the old release.
  const auto locked =
      executor.plan_under_lock(access.client, "the end of the downgrade", Executor::UnderAlarm::go_on, make_plan);
  executor.run(locked.plan, [&](OnlyStep /*step*/) {
    locked.confirm();
    cancel_downgrade(executor, access);
  });
}

}  // namespace etcdboot::phases
