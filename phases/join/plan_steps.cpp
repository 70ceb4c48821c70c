#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/join/plan.hpp"

namespace etcdboot::phases {
namespace {

void add_ca(JoinPlan& plan) {
  const auto& wanted = plan.certificates.bundle[pki::Role::ca];
  if (plan.has_offered_ca && (wanted == pki::Pair() || wanted != plan.on_disk[pki::Role::ca]))
    plan.add(JoinAction::write_ca, "write " + pki::certificate_path(plan.rendered.needs.directory, pki::Role::ca));
}

void add_certificates(JoinPlan& plan) {
  const auto& wanted = plan.certificates.bundle;
  auto have = plan.on_disk;
  if (plan.has(JoinAction::write_ca)) have[pki::Role::ca] = wanted[pki::Role::ca];
  if ((wanted == pki::Bundle() || wanted != have) && !plan.has(JoinAction::write_certificates))
    plan.add(JoinAction::write_certificates, "write the certificates in " + plan.rendered.needs.directory);
}

void add_member(JoinPlan& plan) {
  add_certificates(plan);  // The member needs its certificates, even if their phase is skipped.
  const auto add = [&](std::string name) { plan.add(JoinAction::join, std::move(name)); };
  for (const auto& health : plan.survey.members) {
    if (contains(plan.partition.removed, health.member.id))
      add("remove the member " + health.member.label() + " from the cluster, which is not undone");
  }
  const auto& leftovers = plan.leftovers;
  if (leftovers.installed && plan.replaces) add("stop the etcd of " + leftovers.file);
  for (const auto& data : {leftovers.installed.value_or(DataView()), leftovers.in_the_way}) {
    if (data.exists && plan.replaces) add("set aside the data in " + path::join(data.directory, "member"));
  }
  const auto& member = plan.rendered.member();
  add("add " + member.name() + " as a learner, write " + member.file() + ", and promote it");
}

std::vector<PlannedPhase<JoinPlan>> planned_join_phases() {
  return {
      {{"preflight", "Check the host, DNS and the cluster"}},
      {{"control-plane-prepare/download-certs", "Write etcd's CA, from kubeadm-certs or from the invite"}, add_ca},
      {{"control-plane-prepare/certs", "Write this node's certificates"}, add_certificates},
      {{"etcd-join", "Add this node as a learner, start it, and promote it", "control-plane-join/etcd"}, add_member},
      {timer_phase()}};
}

}  // namespace

std::vector<Phase> join_phases() {
  const auto phases = planned_join_phases();
  return {phases.begin(), phases.end()};
}

void add_join_steps(JoinPlan& plan, const Strings& selected) { add_phases(plan, planned_join_phases(), selected); }

}  // namespace etcdboot::phases
