#include "phases/trust/check_renewals.hpp"

#include "lib/certs/order.hpp"
#include "lib/certs/renewal.hpp"
#include "lib/pki/authorities.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/trust/plan_rotation.hpp"

namespace etcdboot::phases {
namespace {

std::string issuer_pin(const pki::Bundle& have, pki::Role role) {
  return pki::pin_of_issuer(have[role].certificate, have[pki::Role::ca].certificate);
}

// Why this certificate does not entitle its holder to a new one, or "".
std::string why_not_renewable(const std::string& pem, const std::string& authority, const cluster::Trust& trust) {
  const auto certificate = pki::Certificate::parse(pem);
  if (!certificate || certificate->is_ca || !pki::is_signed_by(pem, authority)) return "is not from this cluster's CA";
  return pki::is_revoked(pem, trust.revoked) ? "is revoked" : "";
}

std::string request_fault(const cluster::Renewal& request, const Strings& shown, const std::string& authority,
                          const cluster::Trust& trust) {
  const auto* identity = first_where(request.certificates, [&](const auto& each) {
    return contains(shown, pki::Certificate::first_in(each.second).pem);
  });
  if (identity == nullptr) return "the request is not signed by a certificate that the member shows";
  if (pki::is_revoked(identity->second, trust.revoked)) return "the member's certificate is revoked";
  for (const auto role : request.wanted) {
    const auto& pem = request.certificates.at(role);
    const std::string name = pki::info(role).name;
    if (const auto fault = why_not_renewable(pem, authority, trust); !fault.empty()) return "its " + name + " " + fault;
    if (!trust.must_replace(pem) && pki::pin_of_issuer(pem, authority) != request.issuer)
      return "its " + name + " is from another CA than the one that is asked";
  }
  return request.wanted.empty() ? "it asks for nothing" : "";
}

}  // namespace

cluster::Renewal renewal_of(const pki::Bundle& have, std::vector<pki::Role> roles) {
  std::erase_if(roles, [&](pki::Role role) { return issuer_pin(have, role).empty(); });
  const auto issuer = roles.empty() ? "" : issuer_pin(have, roles.front());
  std::erase_if(roles, [&](pki::Role role) { return issuer_pin(have, role) != issuer; });
  return cluster::Renewal::of(have, issuer, std::move(roles));
}

cluster::Renewal renewal_for_stage(const pki::Bundle& have, const cluster::Trust& trust) {
  return cluster::Renewal::of(have, pki::pin_of(trust.wanted()), trust.roles_to_replace(have));
}

std::optional<cluster::Renewal> renewal_needed(const NodeView& node, const cluster::Trust& trust) {
  const auto& have = node.certificates;
  const auto if_any = [](cluster::Renewal renewal) {
    return renewal.wanted.empty() ? std::nullopt : std::optional(std::move(renewal));
  };
  if (!trust.roles_to_replace(have).empty()) return if_any(renewal_for_stage(have, trust));

  auto due = certs::roles_due(have, node.now);
  std::erase_if(due, [&](pki::Role role) { return certs::can_renew_alike(have, role); });
  if (!due.empty()) return if_any(renewal_of(have, due));

  // A request made ahead is answered as soon as its stage comes, which spares a round over the nodes.
  const auto next = stage_that_follows(trust);
  if (!next || !next->is_on_new_ca() || !certs::key_for(trust.to, have, node.spares).empty()) return std::nullopt;
  return if_any(renewal_for_stage(have, *next));
}

bool is_still_wanted(const cluster::Renewal& stored, const pki::Bundle& have) {
  return stored.is_open() && !stored.wanted.empty() && stored.is_same_request(renewal_of(have, stored.wanted));
}

Finding describe_failed_renewal(const cluster::Renewal& stored) {
  const bool is_refused = !stored.refusal.empty();
  return {ProblemId::renewal_failed, "certificates",
          is_refused ? "this node's request for certificates was refused: " + stored.refusal
                     : "the answer to this node's request holds no certificates that it can use now",
          std::string(is_refused ? "repair that" : "compare the nodes' clocks") +
              "; or renew from an invite, with `etcdboot certs renew --invite FILE`"};
}

Strings holders_of_key(const std::string& pin, const cluster::Survey& survey, const SharedView& shared) {
  Strings names;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report != nullptr && report->trust.has_key(pin)) names.push_back(health.member.label());
  }
  return names;
}

Strings standing_for_handshake(const cluster::Renewal& request, const cluster::MemberHealth& health) {
  const auto& urls = health.member.peer_urls;
  const auto peer = request.certificates.find(pki::Role::peer);
  const bool has_tls = health.endpoint.is_secure() || std::ranges::any_of(urls, &net::Url::is_secure);
  if (has_tls || !health.is_healthy() || peer == request.certificates.end()) return {};
  const auto certificate = pki::Certificate::first_in(peer->second);
  return certificate.server_auth && certs::covers_hosts(peer->second, urls) ? Strings{certificate.pem} : Strings();
}

cluster::Renewal answered(cluster::Renewal request, const Strings& shown, const NodeView& signer,
                          const cluster::Trust& trust) {
  const auto& authority = signer.certificates[pki::Role::ca];
  request.refusal = request_fault(request, shown, authority.certificate, trust);
  if (!request.refusal.empty()) return request;
  const auto needs = renewal_needs(signer);
  try {
    for (const auto role : request.wanted)
      request.answers[role] =
          pki::renewed_without_key(request.certificates.at(role), role, authority, needs, signer.now);
  } catch (const Error& error) {
    request.answers.clear();
    request.refusal = error.problems().front().what;
  }
  return request;
}

}  // namespace etcdboot::phases
