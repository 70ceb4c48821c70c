#include "phases/trust/plan_upkeep.hpp"

#include "lib/pki/authorities.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/check_renewals.hpp"
#include "phases/trust/plan_rotation.hpp"

namespace etcdboot::phases {
namespace {

using RequestKind = RequestAction::Kind;

void plan_own_request(const RequestsView& view, const cluster::Renewal& stored, RequestsPlan& plan) {
  const auto& node = view.node;
  const auto own = node.identity.member_id;
  auto needed = renewal_needed(node, view.shared.trust);
  if (!needed) {
    if (stored.stored.revision != 0 && !is_still_wanted(stored, node.certificates))
      plan.add_unchanging({RequestKind::withdraw, own}, "withdraw this node's request for certificates");
    return;
  }
  const auto roles = text::join(pki::names_of(needed->wanted), ", ");
  if (!view.shared.trust.is_rotating() && holders_of_key(needed->issuer, view.survey, view.shared).empty()) {
    plan.findings.push_back({ProblemId::no_ca_key, Severity::warning, "certificates",
                             "these certificates are due, and no member reports their CA's key: " + roles +
                                 "; see `etcdboot certs renew --help`"});
  }
  const bool is_asked = needed->is_same_request(stored);
  if (is_asked && stored.is_open()) return;
  if (is_asked && !view.has_taken_some) plan.failures.push_back(describe_failed_renewal(stored));
  needed->stored = stored.stored;
  plan.requests[own] = std::move(*needed);
  plan.add({RequestKind::ask, own}, "ask a node with the CA key for " + roles);
}

void plan_answer(const RequestsView& view, etcd::Id member, const cluster::Renewal& request, RequestsPlan& plan) {
  if (!request.is_proven || contains(view.strangers, member)) {
    plan.requests[member] = request;
    return plan.add({RequestKind::drop, member}, "drop " + describe_void_request(member, request));
  }
  const auto shown = view.shown.find(member);
  if (shown == view.shown.end() || shown->second.empty()) return;
  const auto& reply = plan.requests[member] = answered(request, shown->second, view.node, view.shared.trust);
  plan.add({RequestKind::answer, member},
           (reply.answers.empty() ? "refuse certificates to " : "sign certificates for ") +
               view.survey.find(member)->member.label());
}

}  // namespace

std::string describe_void_request(etcd::Id member, const cluster::Renewal& request) {
  return "a request for certificates in the name of " + etcd::to_string(member) +
         (request.is_proven ? ", which is no member" : ", which their keys have not signed");
}

bool awaits_answer(const cluster::Renewal& request, const NodeView& node) {
  return request.is_proven && request.is_open() &&
         request.issuer == pki::pin_of_signer(node.certificates[pki::Role::ca]);
}

RequestsPlan plan_requests(const RequestsView& view) {
  const auto own = view.node.identity.member_id;
  RequestsPlan plan;
  plan_own_request(view, view.requests.contains(own) ? view.requests.at(own) : cluster::Renewal(), plan);
  if (view.node.certificates[pki::Role::ca].key.empty()) return plan;
  for (const auto& [member, request] : view.requests) {
    if (member != own) plan_answer(view, member, request, plan);
  }
  return plan;
}

std::optional<cluster::Trust> stage_to_move_to(const TrustBasis& basis) {
  const auto& trust = basis.shared.trust;
  auto next = stage_that_follows(trust);
  const bool may_move = next && basis.shared.trust_verdict == cluster::TrustVerdict::Kind::accepted &&
                        !certs::key_for(trust.next_signer(), basis.node.certificates, basis.node.spares).empty() &&
                        check_members_ready(basis).empty();
  return may_move ? next : std::nullopt;
}

TrustPlan plan_next_stage(const TrustBasis& basis, const cluster::Trust& next) {
  Plan<OnlyStep> draft;
  draft.add(OnlyStep::run, std::string("move the rotation on to the stage ") + next.stage_name());
  const auto& node = basis.node;
  auto plan = plan_trust(basis, next, std::move(draft));
  const auto then = certificates_under(plan.next, node, node.now);
  for (auto& effect : side_effects_of_writing(node, then)) plan.add(OnlyStep::run, std::move(effect));
  return plan;
}

}  // namespace etcdboot::phases
