#include "lib/cluster/invite.hpp"

#include <fmt/format.h>

#include "lib/diag/error.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::cluster {
namespace {

constexpr const char* invite_kind = "EtcdbootInvite";
constexpr const char* new_invite = "make a new one with `etcdboot invite` on a node that has the CA key";

Error bad_invite(const std::string& source, const std::string& what,
                 const std::string& fix = std::string("copy it again, or ") + new_invite) {
  return {Exit::invalid, {{{source}, what, fix}}};
}

std::string deposit_key(const Ticket& ticket) { return "/etcdboot/invites/" + ticket.serials.front(); }

doc::Value pair_to_json(const pki::Pair& pair) {
  return doc::Value::map({{"certificate", pki::certificates_only(pair.certificate)}, {"key", pair.key}});
}

pki::Pair pair_from_json(const doc::Value& json) { return {json["certificate"].str(), json["key"].str()}; }

doc::Value leaves_to_json(const pki::Bundle& bundle) {
  auto json = doc::Value::map();
  for (const auto role : pki::leaf_roles) json.slot(pki::info(role).name) = pair_to_json(bundle[role]);
  return json;
}

void require_sound(const Invite& invite, const pki::Pair& pair, const std::string& name) {
  if (!pki::key_matches(pair) || !pki::is_signed_by(pair.certificate, invite.certificates[pki::Role::ca].certificate))
    throw bad_invite(invite.source,
                     "the invite is damaged: its certificate " + name + " does not fit its key or its CA");
}

void read_leaves(const doc::Value& json, Invite& invite) {
  for (const auto role : pki::leaf_roles) {
    const auto* name = pki::info(role).name;
    require_sound(invite, invite.certificates[role] = pair_from_json(json[name]), name);
  }
}

}  // namespace

std::string Invite::serialize() const {
  auto json = doc::Value::map({{"kind", invite_kind},
                               {"format", ticket ? 2 : 1},
                               {"name", name},
                               {"addresses", addresses},
                               {"clusterId", etcd::to_string(cluster_id)},
                               {"endpoints", net::to_strings(endpoints)},
                               {"kubeadmConfig", kubeadm_config},
                               {"overrides", overrides}});
  if (!ticket) json.slot("certificates") = leaves_to_json(certificates);
  json.slot("certificates").slot(pki::info(pki::Role::ca).name).slot("certificate") =
      pki::certificates_only(certificates[pki::Role::ca].certificate);
  if (ticket) {
    auto& entry = json.slot("ticket") = pair_to_json(ticket->client);
    entry.slot("secret") = pki::to_base64(ticket->secret);
    entry.slot("serials") = ticket->serials;
  }
  if (!certificates.trust.empty()) json.slot("trust") = certificates.trust;
  return doc::to_json(json);
}

Invite Invite::parse(std::string_view bytes, const std::string& source) {
  const auto json = doc::parse_json(doc::decode_text(bytes, source)).value_or(doc::Value());
  if (json["kind"].str() != invite_kind)
    throw bad_invite(source, "this is not a whole invite: it is cut short, or another kind of file");
  const auto format = json["format"].number();
  if (format != 1 && format != 2)
    throw bad_invite(source, "the invite was written by a newer etcdboot", "upgrade etcdboot on this host");

  Invite invite{json["name"].str(),
                json["addresses"].strings(),
                etcd::parse_id(json["clusterId"].str()),
                net::parse_urls(json["endpoints"].strings()),
                pki::Bundle(),
                json["kubeadmConfig"].str(),
                json["overrides"].str()};
  invite.source = source;
  invite.certificates[pki::Role::ca].certificate =
      json["certificates"][pki::info(pki::Role::ca).name]["certificate"].str();
  invite.certificates.trust = json["trust"].str();
  if (!net::is_node_name(invite.name) || invite.addresses.empty() || !net::Ip::parse(invite.addresses.front()) ||
      invite.endpoints.empty()) {
    throw bad_invite(source, "the invite is damaged: it lacks a name, an address or an endpoint");
  }
  if (format == 1) {
    read_leaves(json["certificates"], invite);
    return invite;
  }
  const auto& entry = json["ticket"];
  const auto& ticket = invite.ticket.emplace(
      Ticket{pair_from_json(entry), pki::from_base64(entry["secret"].str()).value_or(""), entry["serials"].strings()});
  require_sound(invite, ticket.client, "of the ticket");
  if (ticket.secret.size() != 32 || ticket.serials.size() != pki::leaf_roles.size())
    throw bad_invite(source, "the invite is damaged: its ticket is not whole");
  return invite;
}

void Invite::require_valid(std::time_t now) const {
  if (ticket && !has_keys() && ticket->ends() <= now) {
    throw bad_invite(source,
                     fmt::format("the invite has expired: it ended at {}, and this host's clock shows {}",
                                 text::format_time(ticket->ends()), text::format_time(now)),
                     std::string(new_invite) + "; --ttl makes it last longer");
  }
  if (!has_keys()) return;
  for (const auto role : pki::leaf_roles) {
    const auto chain = pki::chain_of(certificates[role].certificate, certificates[pki::Role::ca].certificate);
    const auto* link = chain.expired(now);
    if (link == nullptr) continue;
    const auto what =
        link->is_ca ? "CA " + text::quote(link->subject) : std::string("certificate ") + pki::info(role).name;
    throw bad_invite(source,
                     "the invite has expired: its " + what + " expired on " + text::format_time(link->not_after),
                     new_invite);
  }
}

void Invite::deposit_keys(etcd::Client& client, Duration life) const {
  if (!ticket) return;
  const auto sealed = pki::encrypt(doc::to_json(leaves_to_json(certificates)), ticket->secret);
  const auto value = doc::Value::map({{"format", 1}, {"name", name}, {"sealed", pki::to_base64(sealed)}});
  // The key's name is new, so it is there already only if this call is being repeated.
  client.put_if(deposit_key(*ticket), 0, doc::to_json(value), client.grant_lease(life));
}

void Invite::fetch_keys(etcd::Client& client) {
  if (!ticket) return;
  const auto stored = client.get(deposit_key(*ticket));
  if (stored.revision == 0) {
    throw Error(Exit::preflight, ProblemId::invite_ended,
                "etcd no longer has the keys of this invite: it has expired, or is from before a restore", new_invite);
  }
  const auto sealed = pki::from_base64(doc::parse_json(stored.value).value_or(doc::Value())["sealed"].str());
  const auto plain = pki::decrypt(sealed.value_or(""), ticket->secret);
  if (!plain) {
    throw Error(Exit::preflight, ProblemId::invite_ended,
                "this invite does not open its keys in etcd: one of the two has been changed", new_invite);
  }
  read_leaves(doc::parse_json(*plain).value_or(doc::Value()), *this);
}

}  // namespace etcdboot::cluster
