#include "lib/cluster/invite.hpp"

#include <fmt/core.h>

#include "lib/diag/error.hpp"
#include "lib/doc/decode.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/chain.hpp"

namespace etcdboot::cluster {
namespace {

constexpr const char* invite_kind = "EtcdbootInvite";

std::string certificate_fault(const pki::Bundle& bundle, std::time_t now) {
  const auto& authority = bundle[pki::Role::ca].certificate;
  for (const auto role : pki::leaf_roles) {
    const auto& pair = bundle[role];
    const auto* name = pki::info(role).name;
    if (!pki::key_matches(pair) || !pki::is_signed_by(pair.certificate, authority))
      return fmt::format("the invite is damaged: its certificate {} does not fit its key or its CA", name);
    const auto chain = pki::chain_of(pair.certificate, authority);
    if (const auto* link = chain.expired(now)) {
      return fmt::format("the invite has expired: its {} expired on {}",
                         link->is_ca ? "CA " + text::quote(link->subject) : std::string("certificate ") + name,
                         text::format_time(link->not_after));
    }
  }
  return "";
}

}  // namespace

std::string Invite::serialize() const {
  auto json = doc::Value::map({{"kind", invite_kind},
                               {"format", 1},
                               {"name", name},
                               {"addresses", addresses},
                               {"clusterId", etcd::to_string(cluster_id)},
                               {"endpoints", net::to_strings(endpoints)},
                               {"kubeadmConfig", kubeadm_config},
                               {"overrides", overrides}});
  for (const auto& each : pki::roles) {
    auto& entry = json.slot("certificates").slot(each.name);
    entry.slot("certificate") = pki::certificates_only(certificates[each.role].certificate);
    if (each.role != pki::Role::ca) entry.slot("key") = certificates[each.role].key;
  }
  if (!certificates.trust.empty()) json.slot("trust") = certificates.trust;
  return doc::to_json(json);
}

Invite Invite::parse(std::string_view bytes, const std::string& source, std::time_t now) {
  const auto refusal =
      [&](const std::string& what,
          const char* fix = "copy it again, or make a new one with `etcdboot invite` on a node that has the CA key") {
        return Error(Exit::invalid, {{{source}, what, fix}});
      };
  const auto json = doc::parse_json(doc::decode_text(bytes, source)).value_or(doc::Value());
  if (json["kind"].str() != invite_kind)
    throw refusal("this is not a whole invite: it is cut short, or another kind of file");
  if (json["format"].number() != 1)
    throw refusal("the invite was written by a newer etcdboot", "upgrade etcdboot on this host");
  Invite invite{json["name"].str(),
                json["addresses"].strings(),
                etcd::parse_id(json["clusterId"].str()),
                net::parse_urls(json["endpoints"].strings()),
                pki::Bundle(),
                json["kubeadmConfig"].str(),
                json["overrides"].str()};
  for (const auto& each : pki::roles) {
    const auto& entry = json["certificates"][each.name];
    invite.certificates[each.role] = {entry["certificate"].str(), each.role == pki::Role::ca ? "" : entry["key"].str()};
  }
  invite.certificates.trust = json["trust"].str();
  if (!net::is_node_name(invite.name) || invite.addresses.empty() || !net::Ip::parse(invite.addresses.front()) ||
      invite.endpoints.empty()) {
    throw refusal("the invite is damaged: it lacks a name, an address or an endpoint");
  }
  if (const auto fault = certificate_fault(invite.certificates, now); !fault.empty()) throw refusal(fault);
  return invite;
}

}  // namespace etcdboot::cluster
