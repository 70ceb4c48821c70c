#include "phases/steps/clock.hpp"

#include "phases/checks/clock.hpp"

namespace etcdboot::phases {
namespace {

// A wrong clock would fail the peers' certificates, and hide the dates that they tell. Nothing secret is sent.
net::Tls without_verifying(net::Tls tls) {
  tls.verify = false;
  return tls;
}

bool can_ask_members(const Checker& checker, const NodeView& node) {
  return node.member && checker.is_live() && !node.certificates[pki::Role::ca].certificate.empty();
}

// One for each other member.
net::Urls client_ports_of_others(const cluster::Leads& leads, etcd::Id own) {
  net::Urls urls;
  for (const auto& member : leads.remembered.members) {
    const auto* url =
        first_where(member.client_urls, [](const net::Url& each) { return !each.is_unix() && !each.is_loopback(); });
    if (member.id != own && url != nullptr) urls.push_back(*url);
  }
  return urls;
}

// One answer for each member, which may be known under several URLs.
std::vector<etcd::PeerAnswer> ask_known_peers(const World& world, const NodeView& node, const cluster::Leads& leads) {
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
  if (!can_ask_members(checker, node)) return {};
  const auto& world = checker.world;
  const auto leads = access_cluster(world, node).leads;
  auto answers = ask_known_peers(world, node, leads);
  std::erase_if(answers,
                [&](const etcd::PeerAnswer& each) { return contains(node.require_member().peer_urls(), each.url); });
  const auto tls = without_verifying(client_tls_as_issued(world, node.certificates, node.member));
  return check_clock_agrees(
      etcd::read_clocks(world.network(), answers, client_ports_of_others(leads, node.identity.member_id), tls));
}

Findings check_members_take(const Checker& checker, const NodeView& node, const pki::Bundle& next) {
  if (next[pki::Role::peer] == node.certificates[pki::Role::peer] || !can_ask_members(checker, node)) return {};
  const auto& world = checker.world;
  net::Urls urls;
  for (const auto& each : ask_known_peers(world, node, access_cluster(world, node).leads)) urls.push_back(each.url);
  return check_renewal_is_taken(
      etcd::ask_peers(world.network(), urls, without_verifying(credentials_for(world, next, node.member).peer)));
}

}  // namespace etcdboot::phases
