#include "phases/reset/last_keys.hpp"

#include "lib/certs/trust.hpp"
#include "lib/pki/authorities.hpp"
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

}  // namespace

std::vector<pki::Pair> observe_last_keys(const Checker& checker, const NodeView& node) {
  const auto& world = checker.world;
  auto keys = keys_in_force(node);
  if (keys.empty() || (!node.member && node.state.endpoints.empty())) return {};
  const auto is_other = [&](const cluster::MemberHealth& each) { return each.member.id != node.identity.member_id; };
  bool lives_on = !node.last_seen.others.empty() || !node.state.peer_urls.empty();
  if (!checker.is_live()) return lives_on ? keys : std::vector<pki::Pair>();
  world.if_possible("cannot tell who else has the CA key: ", [&] {
    auto access = access_cluster(world, node, checker.observer.target.endpoints);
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
