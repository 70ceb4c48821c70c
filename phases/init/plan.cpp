#include "phases/init/plan.hpp"

#include "lib/pki/store.hpp"

namespace etcdboot::phases {
namespace {

using InitKind = InitAction::Kind;

void add_certificate(InitPlan& plan, pki::Role role) {
  const auto path = pki::certificate_path(plan.view.certificates_dir, role);
  if (plan.view.certificate_faults.contains(role))
    return plan.add({InitKind::write_certificate, role}, "write " + path);
  if (!contains(plan.view.unjudged, role)) plan.add_unchanging({InitKind::keep_certificate, role}, "keep " + path);
}

// From the moment that the member may vote, a kill must leave a journal, so these parts form one step.
void add_to_founding(InitPlan& plan, InitKind part, std::string name) {
  plan.founding.push_back(part);
  plan.add({InitKind::found}, std::move(name));
}

void add_definition(InitPlan& plan) {
  const auto& view = plan.view;
  if (view.has_formed) return plan.add_unchanging({InitKind::keep_definition}, "keep " + plan.member.file());
  const bool stays = view.installed && view.installed->text() == view.member.text();
  plan.member = view.member;
  if (plan.includes("wait") || view.needs_roll_call) {
    add_to_founding(plan, InitKind::start, stays ? "start " + view.member.name() : "write " + view.member.file());
  } else if (stays) {
    plan.add_unchanging({InitKind::keep_definition}, "keep " + view.member.file());
  } else {
    plan.add({InitKind::install}, "write " + view.member.file());
  }
}

void add_wait(InitPlan& plan) {
  const auto* name = "wait until etcd is healthy and all founders have started";
  plan.starts() || plan.view.is_unfinished ? add_to_founding(plan, InitKind::wait, name)
                                           : plan.add_unchanging({InitKind::wait}, name);
}

void add_upload(InitPlan& plan) {
  const auto* name = "store the cluster-wide config in etcd, unless another founder is first";
  if (!plan.founding.empty()) return add_to_founding(plan, InitKind::upload, name);
  plan.view.has_stored_config ? plan.add_unchanging({InitKind::upload}, "keep the cluster-wide config that etcd holds")
                              : plan.add({InitKind::upload}, name);
}

void add_seal(InitPlan& plan) {
  if (plan.member.is_sealed()) return plan.add_unchanging({InitKind::seal}, "keep the member sealed");
  plan.add({InitKind::seal},
           plan.view.seal_restarts ? "restart the member once, to seal it" : "seal the member, with no restart");
}

std::vector<PlannedPhase<InitPlan>> planned_init_phases() {
  std::vector<PlannedPhase<InitPlan>> phases{{{"preflight", "Check the host, DNS and the peers"}}};
  for (const auto& each : pki::roles) {
    phases.push_back({Phase{phase_of(each), std::string("Write ") + each.purpose},
                      [role = each.role](InitPlan& plan) { add_certificate(plan, role); }});
  }
  append(
      phases,
      {{{"etcd/local", "Write the member's manifest or unit; alone, this never uses the network"}, add_definition},
       {{"wait", "Wait until etcd is healthy and all founders have started"}, add_wait},
       {{"upload-config", "Store the cluster-wide config in etcd"}, add_upload},
       {{"seal", "Make sure that the member cannot start without its data; a static pod restarts for that"}, add_seal},
       {timer_phase()},
       {{"show-join-command", "Print the commands that add a member"}}});
  return phases;
}

}  // namespace

std::string phase_of(const pki::RoleInfo& role) { return std::string("certs/") + role.name; }

std::vector<Phase> init_phases() {
  const auto phases = planned_init_phases();
  return {phases.begin(), phases.end()};
}

InitPlan plan_init(InitView view, Strings phases) {
  InitPlan plan{Plan<InitAction>(), std::move(view), std::move(phases)};
  plan.member = plan.view.installed.value_or(member::Spec());
  add_phases(plan, planned_init_phases(), plan.phases);
  return plan;
}

}  // namespace etcdboot::phases
