#include "phases/steps/leadership.hpp"

#include "lib/cluster/membership.hpp"
#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {

Duration membership_patience(const Executor& executor) { return std::clamp<Duration>(executor.timeout(), 10s, 30s); }

void hand_over_leadership(Executor& executor, const cluster::Survey& survey, etcd::Id member,
                          const std::function<Findings(const cluster::Survey&, etcd::Id)>& check) {
  const auto& access = executor.observer.cluster();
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

}  // namespace etcdboot::phases
