#include "phases/rollout/wait.hpp"

#include "lib/pki/store.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/versions.hpp"
#include "phases/rollout/check.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/plan_rotation.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

Pending pending_on(const std::string& what, const Finding& finding, std::size_t done = 0) {
  return {what, 0, done, finding.message, finding.fix};
}

std::optional<Pending> rest_of_rollout(const cluster::Survey& survey, const SharedView& shared) {
  auto findings = check_stored_trust(shared);
  if (findings.empty()) findings = check_config_states(survey, shared);
  const bool lacks_config = !findings.empty();
  append(findings, check_trust_states(survey, shared));
  std::vector<Problem> stuck;
  Strings names;
  for (const auto& each : findings) {
    if (each.severity != Severity::warning) stuck.push_back(each.as_problem());
    add_once(names, each.subject);
  }
  if (!stuck.empty()) throw Error(Exit::failed, std::move(stuck));

  // A new stage is progress, and so is each thing that a member has done for it.
  const auto done = (shared.trust.order + 1) * survey.members.size() * 2 - findings.size();
  if (survey.healthy_voters() < survey.voters())
    return Pending{"every voter to be healthy", 0, done, survey.faults(), "see `etcdboot status`"};
  if (!findings.empty()) {
    return pending_on(text::join(names, ", ") + " to take the " + (lacks_config ? "stored config" : "record of trust"),
                      findings.front(), done);
  }
  if (!stage_that_follows(shared.trust)) return std::nullopt;
  return Pending{"the rotation's next stage", 0, done, next_in_rotation(survey, shared),
                 "see `etcdboot certs rotate-ca status`"};
}

}  // namespace

cluster::Survey await_rollout(const World& world, const ClusterTarget& target, const Controls& controls) {
  Observer observer(world, target);
  auto node = observer.node(OnDamage::pass_over);
  observer.connect(node);
  cluster::Survey survey;
  SharedView shared;
  bool is_first = true;
  // A step takes a timer's period, an image's download and a restart.
  await(world.clock, world.events, controls.given_timeout.value_or(10min), [&]() -> std::optional<Pending> {
    if (!std::exchange(is_first, false)) world.clock.pause(1s);
    // A rotation replaces the certificates meanwhile.
    if (auto fresh = pki::load(world.files, node.certificates_dir); fresh != node.certificates) {
      node.certificates = std::move(fresh);
      observer.connect(node);
    }
    survey = observer.cluster().survey();
    if (!survey.is_confirmed()) return pending_on("a quorum", check_quorum(survey).front());
    try {
      shared = observe_shared(observer.client(), survey.cluster_id, node.certificates);
      return rest_of_rollout(survey, shared);
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing()) throw;
      return Pending{"a quorum", 0, 0, failure.what(), "see `etcdboot status`"};
    }
  });
  auto findings = describe_overrides(survey, shared, shared.values);
  append(findings, describe_downgrade(observer.cluster().with_versions(survey)));
  for (const auto& each : findings) world.events.warn(each.message + "; " + each.fix);
  const auto idle = controls.ignores(ProblemId::config_overridden) ? Findings() : check_each_value_runs(survey, shared);
  if (!idle.empty()) throw Error(Exit::failed, std::vector{idle.front().as_problem()});
  return survey;
}

}  // namespace etcdboot::phases
