#include "phases/steps/clock.hpp"

#include "phases/checks/clock.hpp"

namespace etcdboot::phases {
namespace {

// A wrong clock would fail the peers' certificates, and hide the dates that they tell. Nothing secret is sent.
net::Tls without_verifying(net::Tls tls) {
  tls.verify = false;
  return tls;
}

// One answer for each member, which may be known under several URLs.
std::vector<etcd::PeerAnswer> ask_known_peers(const Checker& checker, const NodeView& node) {
  if (!node.member || !checker.is_live() || node.certificates[pki::Role::ca].certificate.empty()) return {};
  const auto& world = checker.world;
  const auto leads = access_cluster(world, node).leads;
  auto urls = leads.peer_urls;
  for (const auto& url : node.last_seen.others) add_once(urls, url);
  auto answers = etcd::ask_peers(world.network(), urls, without_verifying(leads.peer_tls));
  Strings seen;
  std::erase_if(answers, [&](const etcd::PeerAnswer& each) {
    const auto member = each.certificate.empty() ? each.url.host : each.certificate;
    if (!each.fault.empty() || each.list.cluster_id != node.identity.cluster_id || contains(seen, member)) return true;
    seen.push_back(member);
    return false;
  });
  return answers;
}

}  // namespace

Findings check_own_clock(const Checker& checker, const NodeView& node) {
  auto answers = ask_known_peers(checker, node);
  std::erase_if(answers,
                [&](const etcd::PeerAnswer& each) { return contains(node.require_member().peer_urls(), each.url); });
  return check_clock_agrees(answers);
}

Findings check_members_take(const Checker& checker, const NodeView& node, const pki::Bundle& next) {
  if (next[pki::Role::peer] == node.certificates[pki::Role::peer]) return {};
  const auto& world = checker.world;
  net::Urls urls;
  for (const auto& each : ask_known_peers(checker, node)) urls.push_back(each.url);
  return check_renewal_is_taken(
      etcd::ask_peers(world.network(), urls, without_verifying(credentials_for(world, next, node.member).peer)));
}

}  // namespace etcdboot::phases
