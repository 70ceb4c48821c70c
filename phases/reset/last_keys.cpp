#include "phases/reset/last_keys.hpp"

#include "lib/certs/trust.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/trust/check_renewals.hpp"

namespace etcdboot::phases {
namespace {

std::vector<pki::Pair> keys_in_force(const NodeView& node) {
  const auto trust = cluster::own_trust(node.certificates);
  const auto& present = node.certificates[pki::Role::ca].certificate;
  std::vector<pki::Pair> keys;
  for (const auto& each : pki::Certificate::parse_all(trust.is_rotating() ? trust.with_new_ca(present) : present)) {
    const auto key = certs::key_for(each.pem, node.certificates, node.spares);
    if (!key.empty() && !contains(keys, pki::Pair{each.pem, key})) keys.push_back({each.pem, key});
  }
  return keys;
}

// A node without a member asks its last cluster with the certificates that it had there.
void add_set_aside(const World& world, const Strings& doomed, NodeView& node) {
  const auto in_place = node.certificates[pki::Role::ca];
  node.spares.keys["in place"] = in_place.key;
  for (const auto& folder : doomed) {
    if (!path::within(folder, node::backups_dir)) continue;
    auto bundle = pki::load(world.files, path::join(folder, "pki"));
    auto& authority = bundle[pki::Role::ca];
    node.spares.keys[folder] = authority.key;
    if (authority.certificate.empty()) authority = in_place;
    if (!node.member && !authority.certificate.empty()) node.certificates = std::move(bundle);
  }
}

net::Urls endpoints_to_ask(const Checker& checker, const NodeView& node) {
  const auto& given = checker.observer.target.endpoints;
  if (!given.empty() || node.member || !node.state.endpoints.empty()) return given;
  const auto& world = checker.world;
  return etcd::client_urls_in(
      etcd::ask_peers(world.network(), node.last_seen.others, credentials_for(world, node.certificates, {}).peer));
}

}  // namespace

std::vector<pki::Pair> observe_last_keys(const Checker& checker, NodeView node, const Strings& doomed) {
  const auto& world = checker.world;
  add_set_aside(world, doomed, node);
  auto keys = keys_in_force(node);
  std::erase_if(keys, [&](const pki::Pair& each) {
    return !node.member && world.files.exists(path::join(node::kept_key_folder(each.certificate), "ca.key"));
  });
  if (keys.empty()) return {};
  const auto is_other = [&](const cluster::MemberHealth& each) { return each.member.id != node.identity.member_id; };
  bool lives_on = !node.last_seen.others.empty() || !node.state.peer_urls.empty();
  if (!checker.is_live()) return lives_on ? keys : std::vector<pki::Pair>();
  world.if_possible("cannot tell who else has the CA key: ", [&] {
    auto access = access_cluster(world, node, endpoints_to_ask(checker, node));
    auto survey = access.survey_briefly(checker.timeout());
    lives_on = std::ranges::any_of(survey.members, is_other) || (lives_on && !survey.is_confirmed());
    if (!lives_on || !survey.is_confirmed()) return;
    std::erase_if(survey.members, std::not_fn(is_other));
    const auto shared = observe_shared_trust(access.client, survey.cluster_id, node.certificates);
    std::erase_if(keys, [&](const pki::Pair& each) {
      return !holders_of_key(pki::pin_of(each.certificate), survey.only_healthy(), shared).empty();
    });
  });
  return lives_on ? keys : std::vector<pki::Pair>();
}

}  // namespace etcdboot::phases
