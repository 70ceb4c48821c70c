#include "phases/commands/rollout.hpp"

#include "phases/decide/cluster_checks.hpp"
#include "phases/decide/rollout.hpp"

namespace etcdboot::phases {
namespace {

Pending pending_on(const std::string& what, const Finding& finding, std::size_t done = 0) {
  return {what, 0, done, finding.message, finding.fix};
}

std::optional<Pending> rest_of_rollout(const cluster::Survey& survey, const SharedView& shared) {
  const auto findings = check_config_states(survey, shared);
  std::vector<Problem> stuck;
  Strings names;
  for (const auto& each : findings) {
    if (each.severity != Severity::warning) stuck.push_back({{}, each.message, each.fix, false, each.id});
    names.push_back(each.subject);
  }
  if (!stuck.empty()) throw Error(Exit::failed, std::move(stuck));

  const auto done = survey.members.size() - findings.size();
  if (survey.healthy_voters() < survey.voters())
    return Pending{"every voter to be healthy", 0, done, survey.faults(), "see `etcdboot status`"};
  if (findings.empty()) return std::nullopt;
  return pending_on(text::join(names, ", ") + " to take the stored config", findings.front(), done);
}

}  // namespace

cluster::Survey await_rollout(const World& world, const ClusterTarget& target, const Controls& controls) {
  auto access = access_cluster(world, observe_node(world, target.cert_dir, OnDamage::pass_over), target.endpoints);
  cluster::Survey survey;
  bool is_first = true;
  // A step takes a timer's period, an image's download and a restart.
  await(world.clock, world.events, controls.given_timeout.value_or(10min), [&]() -> std::optional<Pending> {
    if (!std::exchange(is_first, false)) world.clock.pause(1s);
    survey = access.survey();
    if (!survey.is_confirmed()) return pending_on("a quorum", check_quorum(survey).front());
    try {
      return rest_of_rollout(survey, observe_shared(access.client, survey.cluster_id));
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing()) throw;
      return Pending{"a quorum", 0, 0, failure.what(), "see `etcdboot status`"};
    }
  });
  return survey;
}

}  // namespace etcdboot::phases
