#include "phases/steps/issuer.hpp"

#include "lib/pki/store.hpp"
#include "phases/checks/issuer.hpp"

namespace etcdboot::phases {

Findings check_issuer(const Checker& checker, const std::string& directory, const pki::Bundle& next,
                      const std::optional<pki::Bundle>& rotated) {
  const auto& world = checker.world;
  const auto have = pki::load(world.files, directory);
  const auto change = find_issuer_change(rotated.value_or(have), next);
  if (!change) return {};
  // No member reads a copy of a node, or a user's own folder.
  auto node =
      checker.is_live() && world.system.is_root() ? checker.observer.node(OnDamage::pass_over, directory) : NodeView();
  if (!node.member || node.certificates != have) return check_issuer_change(*change, {});
  // The survey needs credentials, and those on disk may be missing.
  if (change->from.empty()) node.certificates = next;
  node.certificates[pki::Role::ca] = next[pki::Role::ca];
  auto access = access_cluster(world, node);
  auto survey = access.survey();
  // The list on the disk is stale, so any peer that this node has heard of may be a member.
  for (const auto& url : survey.is_guessed() ? access.leads.peer_urls : net::Urls()) {
    const etcd::Member heard_of{0, "", {url}};
    if (!contains(survey.peer_urls(), url) && !contains(node.member->peer_urls(), url))
      survey.members.push_back({heard_of});
  }
  return check_issuer_change(*change, observe_trust(world, node, survey, pair_for_client_port(*change, node.member),
                                                    pair_for_peer_port(*change, node.member)));
}

void require_trusted_invite(Checker& checker, const NodeView& node, const cluster::Survey& survey,
                            const pki::Bundle& invited) {
  const auto change = find_issuer_change(node.certificates, invited);
  if (!change) return;
  // A peer port takes the invite's certificate only from the invited address.
  const auto members = observe_trust(checker.world, node, survey, pair_for_client_port(*change, node.member), {});
  auto findings = check_issuer_change(*change, members);
  for (auto& each : findings) each.severity = each.severity == Severity::guard ? each.severity : Severity::warning;
  checker.require(findings);
}

}  // namespace etcdboot::phases
