#include "phases/checks/issuer.hpp"

#include <fmt/core.h>

#include "lib/pki/chain.hpp"
#include "lib/render/allowed_names.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {
namespace {

// A certificate that is missing was most likely from the same issuer as its neighbours.
std::string predecessor_of(const pki::Bundle& have, pki::Role role) {
  using pki::Role;
  for (const auto each : {role, Role::peer, Role::server, Role::healthcheck_client, Role::apiserver_client}) {
    if (pki::Certificate::parse(have[each].certificate)) return have[each].certificate;
  }
  return "";
}

}  // namespace

std::optional<IssuerChange> find_issuer_change(const pki::Bundle& have, const pki::Bundle& next) {
  pki::Bundle changed;
  std::string last_old;
  std::string last_fresh;
  for (const auto role : pki::leaf_roles) {
    const auto& fresh = next[role].certificate;
    if (fresh.empty() || fresh == have[role].certificate) continue;
    const auto old = predecessor_of(have, role);
    if (pki::keeps_issuer(old, fresh, next[pki::Role::ca].certificate)) continue;
    changed[role] = next[role];
    last_old = old;
    last_fresh = fresh;
  }
  if (changed == pki::Bundle()) return std::nullopt;
  return IssuerChange{.changed = changed,
                      .from = pki::Certificate::first_in(last_old).issuer,
                      .to = pki::Certificate::first_in(last_fresh).issuer};
}

pki::Pair pair_for_client_port(const IssuerChange& change, const std::optional<member::Spec>& member) {
  using pki::Role;
  if (!uses_usual_file(member, "trusted-ca-file", Role::ca)) return {};
  for (const auto role : {Role::healthcheck_client, Role::apiserver_client, Role::peer, Role::server}) {
    const auto& pair = change.changed[role];
    const auto certificate = pki::Certificate::parse(pair.certificate);
    const bool is_allowed = !member || render::name_fault(*member, render::Port::client, pair.certificate).empty();
    if (certificate && certificate->client_auth && is_allowed) return pair;
  }
  return {};
}

pki::Pair pair_for_peer_port(const IssuerChange& change, const std::optional<member::Spec>& member) {
  return uses_usual_file(member, "peer-cert-file", pki::Role::peer) ? change.changed[pki::Role::peer] : pki::Pair();
}

Findings check_issuer_change(const IssuerChange& change, const std::vector<MemberTrust>& members) {
  const auto issuer = text::quote(change.to);
  Findings findings;
  for (const auto& each : members) {
    if (each.accepts.is_no()) {
      findings.push_back(
          {ProblemId::untrusted_issuer, each.member,
           fmt::format("the new certificates would come from the issuer {}, which the running member {} does not "
                       "trust: {}",
                       issuer, each.member, each.fault),
           "etcd reads ca.crt only as it starts: put the old and the new CA into it on every node, and restart the "
           "members one at a time, each by moving etcd.yaml out of the manifests folder until etcd has stopped, or by "
           "`systemctl restart etcdboot-etcd`. Or sign with the old CA's key; or stop all members first"});
    } else if (each.accepts.is_unknown() && !change.from.empty()) {
      findings.push_back({ProblemId::issuer_unconfirmed, each.member,
                          fmt::format("cannot tell whether the member {} trusts the new issuer {}: {}", each.member,
                                      issuer, each.fault),
                          "bring that member back first; or, if it is stopped and its ca.crt has the new CA, pass "
                          "--ignore-preflight-errors=IssuerUnconfirmed"});
    }
  }
  if (findings.empty() && !change.from.empty()) {
    findings.push_back(
        {ProblemId::new_issuer, change.to,
         fmt::format("the issuer changes from {} to {}; each of etcd's clients, such as an API server, must have "
                     "been restarted with that CA",
                     text::quote(change.from), change.from == change.to ? "a different CA of the same name" : issuer)});
  }
  return findings;
}

}  // namespace etcdboot::phases
