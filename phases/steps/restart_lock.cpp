#include "phases/steps/restart_lock.hpp"

#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

std::unique_ptr<cluster::Lock> lock_for_restart(Executor& executor, const member::Spec& member) {
  const auto& world = executor.world;
  std::unique_ptr<cluster::Lock> lock;
  world.if_possible("the restart does without the cluster's lock: ", [&] {
    if (!world.supervisor.installed()) return;
    auto access = access_cluster(world, Observer(world).node(OnDamage::pass_over));
    if (access.survey().quorum.is_yes())
      lock = executor.lock(access.client, "the restart of " + member.name(), Executor::UnderAlarm::refuse);
  });
  return lock;
}

}  // namespace etcdboot::phases
