#include "phases/certs/rotate_ca.hpp"

#include "lib/certs/keys.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/issue.hpp"
#include "phases/checks/trust_files.hpp"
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

Strings outside_api_servers(Checker& checker, const TrustBasis& basis) {
  const auto& world = checker.world;
  return as_refusal(world, [&] { return observe_outside_api_servers(world, checker.observer.client(), basis.survey); });
}

/// `cut_off` are the certificates that stop working because the step just taken removes a CA.
RotationReport describe_rotation(Checker& checker, std::optional<cluster::IssuedList> cut_off = {}) {
  checker.observer.connect(checker.observer.node());  // The step may have replaced this node's certificates.
  const auto basis = observe_basis(checker);
  const auto& shared = basis.shared;
  for (const auto& each : check_stored_trust(shared)) checker.world.events.warn(each.message + "; " + each.fix);
  RotationReport report{shared.trust};
  for (const auto& health : basis.survey.members) report.members.push_back(describe_rotating(health.member, shared));
  report.next = next_in_rotation(basis.survey, shared);
  if (shared.trust.is_rotating()) report.outside = outside_api_servers(checker, basis);
  if (!cut_off && shared.trust.stage == CaStage::issuing)
    cut_off = cut_off_by(finished_rotation(basis), issued_in(checker, basis), basis);
  report.cut_off = cut_off.value_or(cluster::IssuedList());
  return report;
}

class Rotation {
 public:
  Rotation(const World& world, const Controls& controls) : executor(world, controls, {"certs rotate-ca"}) {}

  Executor executor;

  /// The plan for `finish` or `abort`.
  TrustPlan plan_end(const TrustBasis& basis, const cluster::Trust& next) {
    const auto& cut_off = cut_off_.emplace(cut_off_by(next, issued_in(executor, basis), basis));
    return plan_dropping(next, basis, cut_off, outside_api_servers(executor, basis));
  }

  /// Publishes the plan's record of trust; if it has none, goes on with the present stage. `prepare` is housekeeping
  /// between the question and the lock.
  RotationReport run(
      const std::function<TrustPlan(const TrustBasis&)>& plan_from, const std::function<void()>& prepare = [] {}) {
    executor.require_live();
    const auto make_plan = [&] { return plan_from(observe_basis(executor)); };
    // The question comes before the lock, which must not wait for a person.
    const auto draft = make_plan();
    executor.approve(draft);
    if (draft.next.order != 0) executor.housekeeping(prepare);
    const auto published =
        draft.next.order != 0 ? publish_trust(executor, "the CA's rotation", make_plan) : std::nullopt;
    if (!published) keep_trust_by_hand(executor);
    auto report = describe_rotation(executor, cut_off_);
    if (published) executor.housekeeping([&] { report.next = how_it_travels(published->next); });
    return report;
  }

 private:
  std::optional<cluster::IssuedList> cut_off_;
};

// The new CA gets a name that tells it from the CA that it replaces.
pki::Pair make_new_ca(const pki::Needs& needs, std::time_t now) {
  const auto key = pki::make_key(needs.algorithm);
  return {pki::make_authority(key, now, needs.ca_validity, "etcd-ca-" + text::time_stamp(now)), key};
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
  const bool has_key = !certs::key_for(trust.to, basis.node.certificates, basis.node.spares).empty();
  const bool goes_on = trust.stage != CaStage::returning && is_same_ca;
  if (request.is_by_pin) return goes_on && trust.is_by_pin && has_key;
  if (goes_on) return true;
  throw wrong_stage(trust, ", and another rotation cannot start before its end",
                    "see `etcdboot certs rotate-ca status`; `abort` gives it up");
}

pki::Pair read_supplied_ca(const World& world, const pki::Pair& files) {
  if (files.certificate.empty() != files.key.empty())
    throw Error(Exit::invalid, "--ca-cert and --ca-key go together", "pass both; or neither, to have a CA made");
  if (files.key.empty()) return {};
  pki::Pair supplied{read_pem(world, files.certificate), read_pem(world, files.key)};
  check_supplied_ca(supplied, files);
  // One file may hold both the certificate and the key.
  return {pki::certificates_only(supplied.certificate), pki::key_only(supplied.key)};
}

}  // namespace

RotationReport start_rotation(const World& world, const RotationStart& request) {
  const auto supplied = read_supplied_ca(world, request.files);
  Rotation rotation(world, request.controls);
  const auto needs = renewal_needs(rotation.executor.observer.node());
  NewCa new_ca{.pair = supplied, .is_supplied = !supplied.key.empty(), .is_by_pin = request.is_by_pin};
  const auto make_ca = [&](const pki::Needs& wanted) {
    if (!new_ca.is_supplied) new_ca.pair = make_new_ca(wanted, world.clock.now());
  };
  make_ca(certs::for_trial(needs));
  const auto plan_from = [&](const TrustBasis& basis) -> TrustPlan {
    if (has_started(basis, request, supplied)) return {.basis = basis};
    return plan_rotation_start(basis, new_ca, issued_in(rotation.executor, basis));
  };
  return rotation.run(plan_from, [&] { make_ca(needs); });
}

RotationReport rotation_status(const World& world, const ClusterTarget& target, const Controls& controls) {
  Checker checker(world, controls, target);
  return describe_rotation(checker);
}

RotationReport finish_rotation(const World& world, const Controls& controls) {
  Rotation rotation(world, controls);
  return rotation.run([&](const TrustBasis& basis) -> TrustPlan {
    const auto& trust = basis.shared.trust;
    if (trust.stage == CaStage::finished) return {.basis = basis};
    if (trust.stage != CaStage::issuing) {
      throw wrong_stage(trust, ", so there is nothing to finish yet",
                        trust.is_rotating() ? next_in_rotation(basis.survey, basis.shared)
                                            : "begin with `etcdboot certs rotate-ca start`");
    }
    rotation.executor.require(check_members_ready(basis));
    const auto next = finished_rotation(basis);
    auto plan = rotation.plan_end(basis, next);
    rotation.executor.require(try_next_stage(world, basis, next));
    return plan;
  });
}

RotationReport abort_rotation(const World& world, const Controls& controls) {
  Rotation rotation(world, controls);
  return rotation.run([&](const TrustBasis& basis) -> TrustPlan {
    const auto& trust = basis.shared.trust;
    if (trust.stage == CaStage::returning || trust.stage == CaStage::aborted) return {.basis = basis};
    if (!trust.is_rotating()) {
      throw wrong_stage(trust, ", so there is nothing to abort",
                        "to have another CA, run `etcdboot certs rotate-ca start`");
    }
    auto plan = rotation.plan_end(basis, aborted_rotation(trust));
    append(plan.findings, check_can_go_back(basis));
    return plan;
  });
}

}  // namespace etcdboot::phases
