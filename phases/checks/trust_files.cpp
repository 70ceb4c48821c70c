#include "phases/checks/trust_files.hpp"

#include <fmt/core.h>

#include "lib/layers/node_layer.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"

namespace etcdboot::phases {

using pki::Role;

pki::Needs renewal_needs(const NodeView& node) {
  auto needs = render::read_needs(layers::inputs_of(node.state));
  needs.directory = node.certificates_dir;
  return needs;
}

pki::Bundle certificates_under(const cluster::Trust& trust, const NodeView& node, std::time_t now,
                               const cluster::Leaves& answers) {
  return certs::with_trust(node.certificates, trust, node.spares, answers, renewal_needs(node), now);
}

Findings check_still_accepted(const pki::Bundle& certificates, const cluster::Trust& trust) {
  for (const auto role : pki::leaf_roles) {
    const auto& pem = certificates[role].certificate;
    const bool is_revoked = pki::is_revoked(pem, trust.revoked);
    if (!is_revoked && !trust.has_dropped(pem)) continue;
    return {{ProblemId::revoked, pki::info(role).name,
             fmt::format("this node's {} {}", pki::info(role).name,
                         is_revoked ? "is revoked" : "comes from a CA that the cluster has dropped"),
             "take new certificates from a new invite, with --invite"}};
  }
  return {};
}

Findings check_does_not_go_back(const pki::Bundle& have, const pki::Bundle& next) {
  const auto trust = cluster::own_trust(have);
  if (trust.roles_to_replace(next).size() <= trust.roles_to_replace(have).size()) return {};
  return {{ProblemId::revoked, "invite", "the invite's certificates come from the CA that is being dropped",
           "make a new one with `etcdboot invite`"}};
}

Findings check_list_is_read(const member::Spec& member, const flags::Release& release, const cluster::Trust& trust) {
  if (trust.list.empty()) return {};
  const auto list = pki::revocations_path(member.certificates_dir());
  auto findings =
      member.settings().has("listen-client-http-urls") ? check_list_is_not_skipped(member.name(), release) : Findings();
  for (const auto* flag : {"client-crl-file", "peer-crl-file"}) {
    if (member.host_path_of(flag) == list) continue;
    const bool is_set = member.settings().has(flag);
    findings.push_back({ProblemId::revocation_list, is_set ? Severity::warning : Severity::check, flag,
                        is_set ? fmt::format("{} names another file than {}, so what `etcdboot certs revoke` has "
                                             "revoked is refused only if that file lists it too",
                                             flag, list)
                               : fmt::format("without {}, this member takes certificates that are revoked", flag),
                        "take that flag out of the config, and etcdboot sets it"});
  }
  return findings;
}

Findings check_list_is_not_skipped(const std::string& member, const flags::Release& release) {
  // GHSA-3wh4-j44w-pg92.
  const flags::Version fixed = release && release->minor == 6 ? flags::Version{6, 13} : flags::Version{5, 32};
  if (release && *release >= fixed) return {};
  return {{ProblemId::revocation_skipped, member,
           fmt::format("{} has listen-client-http-urls, with which etcd {}skips the revocation list for gRPC clients: "
                       "revoked certificates still work there until it runs {} or later, or that flag is gone",
                       member, release ? release->str() + " " : "", fixed.str()),
           "upgrade etcd, or remove that flag; or rotate the CA"}};
}

bool dates_certificates(const NodeView& node, const pki::Bundle& next) {
  const auto serial_in = [](const pki::Pair& pair) { return pki::Certificate::first_in(pair.certificate).serial; };
  return !next[Role::ca].key.empty() && std::ranges::any_of(pki::leaf_roles, [&](Role role) {
    return serial_in(next[role]) != serial_in(node.certificates[role]);
  });
}

Strings side_effects_of_writing(const NodeView& node, const pki::Bundle& next) {
  const auto& key = node.certificates[Role::ca].key;
  return key.empty() || key == next[Role::ca].key || next.trust.empty() ? Strings() : Strings{"set the CA key aside"};
}

NodeView with_certificates(NodeView node, pki::Bundle next) {
  const auto& ca = node.certificates[Role::ca];
  if (!side_effects_of_writing(node, next).empty()) node.spares.keys[pki::pin_of_signer(ca)] = ca.key;
  if (node.installed) node.restart_due = std::max(node.restart_due, certs::restart_for(node.certificates, next));
  node.certificates = std::move(next);
  return node;
}

}  // namespace etcdboot::phases
