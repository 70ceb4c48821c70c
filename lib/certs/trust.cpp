#include "lib/certs/trust.hpp"

#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"

namespace etcdboot::certs {
namespace {

using pki::Role;
using TrustStage = cluster::Trust::Stage;

// Anyone may have written the offer. Returns it with the intermediates that it needs and no others; or "", unless it
// is the node's certificate in all but its dates and issuer, and works now.
std::string checked_offer(const cluster::Leaves& offers, Role role, const pki::Bundle& have,
                          const cluster::Trust& trust, std::time_t now) {
  const auto& authority = have[Role::ca].certificate;
  const auto old = pki::Certificate::parse(have[role].certificate);
  const auto chain = offers.contains(role) ? pki::chain_of(offers.at(role), authority) : pki::Chain();
  if (!old || !chain.is_trusted() || chain.expired(now) != nullptr) return "";
  const auto essence = [](const pki::Certificate& each) {
    return std::tie(each.public_key, each.common_name, each.sans, each.server_auth, each.client_auth, each.is_ca);
  };
  std::string pem;
  for (const auto& link : chain.links) pem += link.is_root() ? "" : link.pem;
  const auto& leaf = chain.links.front();
  const bool is_sound = essence(leaf) == essence(*old) && leaf.not_before <= now && pki::is_signed_by(pem, authority) &&
                        !pki::is_revoked(pem, trust.revoked);
  return is_sound ? pem : "";
}

void take_renewals(pki::Bundle& have, const cluster::Trust& trust, const cluster::Leaves& answers, std::time_t now) {
  for (const auto& [role, answer] : answers) {
    const auto pem = checked_offer(answers, role, have, trust, now);
    auto& own = have[role].certificate;
    const auto& authority = have[Role::ca].certificate;
    const auto fresh = pki::Certificate::parse(pem);
    const auto old = pki::Certificate::parse(own);
    if (fresh && old && (fresh->not_before >= old->not_before || old->not_before > now) &&
        fresh->serial != old->serial && pki::pin_of_issuer(pem, authority) == pki::pin_of_issuer(own, authority))
      own = pem;
  }
}

// Only the first of the wanted CAs is known to be trusted by every member.
std::string wanted_key_of(const pki::Bundle& have, const cluster::Trust& trust, const node::Spares& spares) {
  const auto signer = pki::Certificate::first_in(trust.wanted()).pem;
  return key_for(pki::common_authorities(have[Role::ca].certificate, signer), have, spares);
}

// Moves all of the node's certificates to the wanted CA, or none of them.
void move_leaves(pki::Bundle& have, const cluster::Trust& trust, const node::Spares& spares,
                 const cluster::Leaves& answers, const pki::Needs& needs, std::time_t now) {
  const pki::Pair signer{have[Role::ca].certificate, wanted_key_of(have, trust, spares)};
  auto moved = have;
  for (const auto role : trust.roles_to_replace(have)) {
    Strings offers{checked_offer(answers, role, have, trust, now),
                   checked_offer(spares.certificates, role, have, trust, now)};
    if (pki::can_sign(signer)) offers = {pki::renewed_without_key(have[role].certificate, role, signer, needs, now)};
    const auto* fit = first_where(offers, [&](const std::string& pem) {
      return pki::is_signed_by(pem, trust.wanted()) && !trust.must_replace(pem);
    });
    if (fit == nullptr) return;
    moved[role].certificate = *fit;
  }
  have = std::move(moved);
}

void move_authority(pki::Bundle& have, const cluster::Trust& trust, const node::Spares& spares) {
  auto& ca = have[Role::ca];
  const bool has_leaving_key = pki::can_sign({trust.unwanted(), ca.key});
  const bool is_leaving_first = contains(pki::pins_in(trust.unwanted()), pki::pin_of(ca.certificate));
  if (!has_leaving_key && !is_leaving_first) return;

  if (const auto wanted_key = wanted_key_of(have, trust, spares); !wanted_key.empty() || has_leaving_key)
    ca.key = wanted_key;
  // The CA that comes first is the one that the key belongs to, or else the one that signed the certificates.
  const auto chain = pki::chain_of(have[Role::peer].certificate, ca.certificate);
  const auto signer = pki::signer_of(ca).links;
  const auto first = !signer.empty()      ? signer.front().pem
                     : chain.is_trusted() ? chain.links.at(chain.checked - 1).pem
                                          : trust.wanted();
  ca.certificate = pki::common_authorities(ca.certificate, first) + pki::without_authorities(ca.certificate, first);
}

// Drops the former CAs, including those of a rotation whose end this node has missed.
void drop_former(pki::Bundle& have, const cluster::Trust& trust) {
  auto& ca = have[Role::ca];
  const auto rest = pki::without_authorities(ca.certificate, trust.former);
  const auto depends = [&](Role role) {
    const auto& pem = have[role].certificate;
    return pki::is_signed_by(pem, ca.certificate) && !pki::is_signed_by(pem, rest);
  };
  if (rest != ca.certificate && !rest.empty() && std::ranges::none_of(pki::leaf_roles, depends) &&
      (ca.key.empty() || pki::can_sign({rest, ca.key})))
    ca.certificate = rest;
}

}  // namespace

std::string key_for(const std::string& authorities, const pki::Bundle& have, const node::Spares& spares) {
  Strings keys{have[Role::ca].key};
  for (const auto& [pin, key] : spares.keys) keys.push_back(key);
  for (const auto& authority : pki::Certificate::parse_all(authorities)) {
    const auto fits = [&](const std::string& key) { return pki::key_matches({authority.pem, key}); };
    if (const auto* found = first_where(keys, fits)) return *found;
  }
  return "";
}

pki::Bundle with_trust(pki::Bundle have, const cluster::Trust& trust, const node::Spares& spares,
                       const cluster::Leaves& answers, const pki::Needs& needs, std::time_t now) {
  take_renewals(have, trust, answers, now);
  if (trust.order == 0) return have;
  trust.copy_into(have);

  auto& authority = have[Role::ca].certificate;
  authority = trust.with_new_ca(authority);
  if (trust.stage != TrustStage::none && trust.stage != TrustStage::trusting &&
      pki::same_authority(authority, trust.wanted())) {
    move_leaves(have, trust, spares, answers, needs, now);
    if (trust.roles_to_replace(have).empty()) move_authority(have, trust, spares);
  }
  have = with_bridge(std::move(have), trust);
  if (!trust.has_ended() || trust.roles_to_replace(have).empty()) drop_former(have, trust);
  return have;
}

pki::Bundle with_bridge(pki::Bundle have, const cluster::Trust& trust) {
  auto& pem = have[Role::server].certificate;
  const auto links = pki::Certificate::parse_all(pem);
  const auto signer = pki::Certificate::parse(trust.to);
  if (links.empty() || !signer || !links.front().is_issued_by(*signer) || trust.stage == TrustStage::returning)
    return have;
  // The bridge is the new CA's key for servers alone, and the old CA's chain follows it.
  const auto is_bridge = [&](const pki::Certificate& each) {
    return each.public_key == signer->public_key && !each.client_auth;
  };
  const auto* bridge = first_where(links, is_bridge);
  const auto wanted = trust.stage == TrustStage::issuing ? trust.bridge : "";
  if ((bridge != nullptr) == !wanted.empty()) return have;
  pem.clear();
  for (const auto* link = links.data(); link != (bridge != nullptr ? bridge : links.data() + links.size()); ++link)
    pem += link->pem;
  pem += wanted;
  return have;
}

node::RestartDue restart_for(const pki::Bundle& have, const pki::Bundle& next) {
  using node::RestartDue;
  if (next.trust.empty()) return RestartDue::none;
  if (pki::pins_in(have[Role::ca].certificate) != pki::pins_in(next[Role::ca].certificate))
    return RestartDue::member_and_clients;
  return have.revocations != next.revocations ? RestartDue::member : RestartDue::none;
}

}  // namespace etcdboot::certs
