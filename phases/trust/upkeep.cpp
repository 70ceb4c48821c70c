#include "phases/trust/upkeep.hpp"

#include "phases/checks/trust_files.hpp"
#include "phases/steps/clock.hpp"
#include "phases/steps/report.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/check_renewals.hpp"
#include "phases/trust/plan_rotation.hpp"
#include "phases/trust/plan_upkeep.hpp"

namespace etcdboot::phases {
namespace {

// Moves the rotation to its next stage if it can. Returns the failed handshakes that prevent this.
Findings move_rotation_on(Executor& executor, const TrustRound& round) {
  const auto& world = executor.world;
  auto& node = round.node;
  auto& trust = round.shared.trust;
  const auto next = stage_to_move_to({node, round.survey, with_own_report(world, node, round.survey, round.shared)});
  if (!next) return {};
  executor.observer.connect(node);
  Findings closed;
  const auto make_plan = [&]() -> TrustPlan {
    auto basis = observe_basis(executor);
    if (basis.shared.trust.order != trust.order || !check_members_ready(basis).empty()) return {.basis = basis};
    closed = try_next_stage(world, basis, *next);
    return closed.empty() ? plan_next_stage(basis, *next) : TrustPlan{.basis = basis};
  };
  const auto published = publish_trust(executor, "the CA's rotation", make_plan, [&](const TrustPlan& /*plan*/) {
    world.events.step(next->is_on_new_ca() ? "every member trusts the new CA, so it issues from now on"
                                           : "every member is back on the old CA, so the new one is dropped");
  });
  if (!published) return closed;
  trust = published->next;
  executor.expect(with_certificates(node, certificates_under(trust, node, node.now)));
  node = executor.observer.node(OnDamage::pass_over);
  return {};
}

RequestsView observe_requests(const World& world, const TrustRound& round, cluster::Renewals requests) {
  RequestsView view{round.node, round.survey, round.shared, std::move(requests)};
  auto& node = view.node;
  node.now = world.clock.now();
  if (renewal_needed(node, view.shared.trust)) view.shared = with_own_report(world, node, view.survey, view.shared);
  for (const auto& [member, request] : view.requests) {
    if (member == node.identity.member_id || node.certificates[pki::Role::ca].key.empty()) continue;
    const auto* health = view.survey.find(member);
    // The member may have joined since the survey.
    if (health == nullptr && round.client.members().find(member) == nullptr) view.strangers.push_back(member);
    if (health == nullptr || !awaits_answer(request, node)) continue;
    view.shown[member] = observe_shown(world, *health, credentials_for(world, node.certificates, node.member));
    append(view.shown[member], standing_for_handshake(request, *health));
    if (view.shown[member].empty())
      world.events.detail(health->member.label() + " asks for certificates, and does not answer a handshake");
  }
  return view;
}

void store_answer(Executor& executor, const TrustRound& round, etcd::Id member, const cluster::Renewal& reply) {
  auto& events = executor.world.events;
  const auto name = round.survey.find(member)->member.label();
  cluster::IssuedList issued;
  for (const auto& [role, pem] : reply.answers)
    issued.push_back(cluster::Issued::of(name, "member", pki::info(role).name, pem));
  if (!issued.empty()) keep_on_record(executor, round.node, &round.client, issued);
  if (!cluster::answer_renewal(round.client, member, reply)) return;
  issued.empty() ? events.warn("refused certificates to " + name + ": " + reply.refusal)
                 : events.step("signed certificates for " + name);
}

void run_requests(Executor& executor, const TrustRound& round, const RequestsPlan& plan) {
  auto& events = executor.world.events;
  executor.run(plan, [&](const RequestAction& action) {
    const auto member = action.member;
    switch (action.kind) {
      case RequestAction::Kind::ask: {
        const auto& request = plan.requests.at(member);
        if (cluster::ask_for_renewal(round.client, round.survey.cluster_id, member, request, round.node.certificates))
          events.step("asked a node with the CA key for " + text::join(pki::names_of(request.wanted), ", "));
        return;
      }
      case RequestAction::Kind::withdraw:
        return cluster::erase_renewal(round.client, member);
      case RequestAction::Kind::drop:
        cluster::erase_renewal(round.client, member);
        return events.warn("dropped " + describe_void_request(member, plan.requests.at(member)));
      case RequestAction::Kind::answer:
        return store_answer(executor, round, member, plan.requests.at(member));
    }
  });
}

// Most clusters have neither a record nor a request, and this spares them a survey.
bool has_trust_work(const World& world, const NodeView& node) {
  try {
    auto client = own_client(world, node.require_member());
    return !client.last_known_value(cluster::trust_key).value.empty() ||
           cluster::own_trust(node.certificates).order != 0 ||
           !cluster::read_renewals(client, node.identity.cluster_id).empty() || renewal_needed(node, {});
  } catch (const etcd::Failure& failure) {
    world.events.detail(std::string("the record of trust is left to `etcdboot maintain`: ") + failure.what());
    return false;
  }
}

Findings repair_stored_trust(Executor& executor, TrustBasis& basis) {
  auto& shared = basis.shared;
  auto findings = check_stored_trust(shared);
  if (findings.empty()) return {};
  const auto newer = check_no_newer_trust(basis.survey, shared);
  if (!newer.empty()) return shared.trust_verdict == cluster::TrustVerdict::Kind::needs_pin ? findings : newer;
  const bool erases = shared.trust.order == 0;
  executor.run(erases ? "erase the record of trust in etcd" : "put this node's copy of the record of trust into etcd",
               [&] {
                 put_trust_back(executor.observer.client(), shared.stored_trust, shared.trust);
                 executor.world.events.warn(findings.front().message +
                                            (erases ? "; it is erased" : "; this node's copy is now in its place"));
               });
  shared.trust_verdict = cluster::TrustVerdict::Kind::accepted;
  return {};
}

void do_trust_work(Executor& executor, const NodeView& node) {
  const auto& world = executor.world;
  auto& client = executor.observer.connect(node).client;
  auto basis = observe_basis(executor);
  if (basis.survey.find(node.identity.member_id) == nullptr) return;
  auto findings = repair_stored_trust(executor, basis);
  append(findings, keep_trust(executor, {client, basis.survey, basis.node, basis.shared}));
  report_quietly(executor);
  for (const auto& each : findings) world.events.warn(each.message + "; " + each.fix);
  if (!findings.empty() || !basis.shared.trust.is_rotating()) return;
  executor.housekeeping([&] {
    const auto shared = observe_shared_trust(client, basis.survey.cluster_id, basis.node.certificates);
    world.events.note("next in the CA's rotation: " + next_in_rotation(basis.survey, shared));
  });
}

}  // namespace

Findings keep_trust(Executor& executor, const TrustRound& round) {
  auto requests =
      etcd::retrying(round.client, 3s, [&] { return cluster::read_renewals(round.client, round.survey.cluster_id); });
  const auto before = round.node.certificates;
  take_up_trust(executor, round.node, round.shared.trust, requests[round.node.identity.member_id].answers);
  // Under an alarm etcd takes no write.
  if (!round.survey.alarms.empty()) return {};
  auto findings = move_rotation_on(executor, round);
  auto view = observe_requests(executor.world, round, std::move(requests));
  view.has_taken_some = round.node.certificates != before;
  const auto plan = plan_requests(view);
  const auto signs = [](const auto& step) { return step.action.kind == RequestAction::Kind::answer; };
  if (std::ranges::any_of(plan.steps, signs)) executor.check([&] { return check_own_clock(executor, round.node); });
  run_requests(executor, round, plan);
  append(findings, plan.failures);
  return findings;
}

bool keep_trust_by_hand(Executor& executor) {
  const auto& world = executor.world;
  const auto changes_before = executor.changes();
  try {
    const auto node = executor.is_live() && world.system.is_root() ? executor.observer.node() : NodeView();
    if (node.member && !node.journal && has_trust_work(world, node)) do_trust_work(executor, node);
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.warn(std::string("the rest of the work on certificates is left to the next run: ") + error.what());
  }
  executor.expect(std::nullopt);  // No step follows, and a report is of the node as it is.
  return executor.changes() != changes_before;
}

Findings try_next_stage(const World& world, const TrustBasis& basis, const cluster::Trust& next) {
  const auto& node = basis.node;
  const auto then = certificates_under(next, node, world.clock.now());
  return check_handshakes(observe_trust(world, node, basis.survey, credentials_for(world, then, node.member)));
}

}  // namespace etcdboot::phases
