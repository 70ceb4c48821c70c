#include "phases/certs/rotate_ca.hpp"

#include "lib/pki/authorities.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/trust/plan_rotation.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/issued.hpp"

namespace etcdboot::phases {
namespace {

using CaStage = cluster::Trust::Stage;

RotationReport::Member describe_rotating(const etcd::Member& member, const SharedView& shared) {
  const auto* report = shared.report_of(member.id);
  RotationReport::Member described{member, trust_state(report, shared.trust)};
  if (report == nullptr) return described;
  const auto& note = report->trust;
  const auto old = shared.trust.stage == CaStage::none ? Strings{note.key} : pki::pins_in(shared.trust.from);
  described.has_old_key = !note.key.empty() && contains(old, note.key);
  described.has_new_key = note.has_key(pki::pin_of(shared.trust.to));
  described.has_set_old_key_aside =
      std::ranges::any_of(note.spare_keys, [&](const std::string& pin) { return contains(old, pin); });
  return described;
}

std::string how_it_travels(const cluster::Trust& trust) {
  if (!trust.is_by_pin || trust.stage != CaStage::trusting) return how_trust_travels;
  return "run this on each node, one after the other: etcdboot apply --ca-pin " + pki::pin_of(trust.to);
}

class Rotation {
 public:
  Rotation(Executor& executor, const ClusterTarget& target)
      : executor_(executor),
        world_(executor.world),
        target_(target),
        access_(access_cluster(world_, observe_node(world_, target.cert_dir), target.endpoints)) {}

  cluster::IssuedList issued(const TrustBasis& basis) {
    return as_refusal(world_, [&] { return observe_issued(world_, basis.node, access_.client, basis.shared.trust); });
  }

  /// The plan for `finish` or `abort`.
  TrustPlan plan_dropping(const TrustBasis& basis, const cluster::Trust& next) {
    const auto& cut_off = cut_off_.emplace(cut_off_by(next, issued(basis), basis));
    return plan_trust(basis, next, decide_dropping(next, basis, cut_off, outside(basis)));
  }

  /// Publishes the plan's record; where it has none, goes on with the stage that there is.
  RotationReport step(const std::function<TrustPlan(const TrustBasis&)>& decide) {
    executor_.require_live();
    // The questions come before the lock, which must not wait for a person.
    const auto draft = decide(look());
    const bool is_new = executor_.approve(draft.decision) && draft.next.order != 0 &&
                        publish_trust(executor_, access_.client, "the CA's rotation", [&] { return decide(look()); });
    if (!is_new) keep_trust_by_hand(executor_);
    auto after = report();
    if (is_new) after.next = how_it_travels(draft.next);
    return after;
  }

  RotationReport report() {
    // This node's certificates may be others by now.
    auto access = access_cluster(world_, observe_node(world_, target_.cert_dir), target_.endpoints);
    const auto basis = observe_basis(executor_, access, target_.cert_dir);
    const auto& shared = basis.shared;
    for (const auto& each : check_stored_trust(shared)) world_.events.warn(each.message + "; " + each.fix);
    RotationReport report{executor_.outcome(), shared.trust};
    for (const auto& health : basis.survey.members) report.members.push_back(describe_rotating(health.member, shared));
    report.next = next_in_rotation(basis.survey, shared);
    if (shared.trust.is_rotating()) report.outside = outside(basis);
    if (!cut_off_ && shared.trust.stage == CaStage::issuing)
      cut_off_ = cut_off_by(finished_rotation(basis), issued(basis), basis);
    report.cut_off = cut_off_.value_or(cluster::IssuedList());
    return report;
  }

 private:
  TrustBasis look() { return observe_basis(executor_, access_, target_.cert_dir); }

  Strings outside(const TrustBasis& basis) {
    return as_refusal(world_, [&] { return observe_outside_api_servers(world_, access_.client, basis.survey); });
  }

  Executor& executor_;
  const World& world_;
  ClusterTarget target_;
  ClusterAccess access_;
  std::optional<cluster::IssuedList> cut_off_;
};

Executor rotation_executor(const World& world, const Controls& controls) {
  return {world, controls, {"certs rotate-ca"}};
}

Error wrong_stage(const cluster::Trust& trust, const std::string& what, const std::string& fix) {
  const auto where = trust.stage == CaStage::none
                         ? "no rotation of the CA has been started"
                         : std::string("the CA's rotation is at the stage ") + trust.stage_name();
  return {Exit::preflight, ProblemId::rotation_stage, where + what, fix};
}

// Whether the rotation that is under way is the one that is asked for, so that a rerun goes on with it.
bool has_started(const TrustBasis& basis, const RotationStart& request, const pki::Pair& supplied) {
  const auto& trust = basis.shared.trust;
  const bool is_same_ca = supplied.key.empty() || pki::pin_of_signer(supplied) == pki::pin_of(trust.to);
  if (trust.stage == CaStage::finished) return !supplied.key.empty() && is_same_ca;
  if (!trust.is_rotating()) return false;
  const bool has_key = !key_for(trust.to, basis.node.certificates, basis.node.spares).empty();
  const bool goes_on = trust.stage != CaStage::returning && is_same_ca;
  if (request.is_by_pin) return goes_on && trust.is_by_pin && has_key;
  if (goes_on) return true;
  throw wrong_stage(trust, ", and another cannot start before its end",
                    "see `etcdboot certs rotate-ca status`; `abort` gives it up");
}

pki::Pair read_supplied_ca(const World& world, const pki::Pair& files) {
  if (files.certificate.empty() != files.key.empty())
    throw Error(Exit::invalid, "--ca-cert and --ca-key go together", "pass both; or neither, to have a CA made");
  if (files.key.empty()) return {};
  pki::Pair supplied{read_pem(world, files.certificate), read_pem(world, files.key)};
  check_supplied_ca(supplied, files);
  // One file may hold both.
  return {pki::certificates_only(supplied.certificate), pki::key_only(supplied.key)};
}

}  // namespace

RotationReport start_rotation(const World& world, const RotationStart& request) {
  const auto supplied = read_supplied_ca(world, request.files);
  auto executor = rotation_executor(world, request.controls);
  Rotation rotation(executor, {});
  auto authority = supplied;
  return rotation.step([&](const TrustBasis& basis) -> TrustPlan {
    if (has_started(basis, request, supplied)) return {basis};
    if (authority.key.empty())
      authority = make_new_ca(needs_of_run(executor, renewal_needs(basis.node)), basis.node.now);
    return plan_rotation_start(basis, authority, request.is_by_pin, rotation.issued(basis));
  });
}

RotationReport rotation_status(const World& world, const ClusterTarget& target, const Controls& controls) {
  Executor executor(world, controls, {"certs rotate-ca", Intent::Reach::nothing});
  return Rotation(executor, target).report();
}

RotationReport finish_rotation(const World& world, const Controls& controls) {
  auto executor = rotation_executor(world, controls);
  Rotation rotation(executor, {});
  return rotation.step([&](const TrustBasis& basis) -> TrustPlan {
    const auto& trust = basis.shared.trust;
    if (trust.stage == CaStage::finished) return {basis};
    if (trust.stage != CaStage::issuing) {
      throw wrong_stage(trust, ", so there is nothing to finish yet",
                        trust.is_rotating() ? next_in_rotation(basis.survey, basis.shared)
                                            : "begin with `etcdboot certs rotate-ca start`");
    }
    executor.require(check_members_ready(basis));
    const auto next = finished_rotation(basis);
    auto plan = rotation.plan_dropping(basis, next);
    executor.require(try_next_stage(world, basis, next));
    return plan;
  });
}

RotationReport abort_rotation(const World& world, const Controls& controls) {
  auto executor = rotation_executor(world, controls);
  Rotation rotation(executor, {});
  return rotation.step([&](const TrustBasis& basis) -> TrustPlan {
    const auto& trust = basis.shared.trust;
    if (trust.stage == CaStage::returning || trust.stage == CaStage::aborted) return {basis};
    if (!trust.is_rotating()) {
      throw wrong_stage(trust, ", so there is nothing to abort",
                        "to have another CA, run `etcdboot certs rotate-ca start`");
    }
    auto plan = rotation.plan_dropping(basis, aborted_rotation(trust));
    append(plan.decision.findings, check_can_go_back(basis));
    return plan;
  });
}

}  // namespace etcdboot::phases
