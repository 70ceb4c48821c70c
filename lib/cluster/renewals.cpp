#include "lib/cluster/renewals.hpp"

#include "lib/cluster/member_keys.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::cluster {
namespace {

using doc::Value;

constexpr std::string_view renewals_prefix = "/etcdboot/renewals/";

Value by_role(const Leaves& leaves) {
  auto json = Value::map();
  for (const auto& [role, text] : leaves) json.slot(pki::info(role).name) = text;
  return json;
}

Leaves leaves_in(const Value& json) {
  Leaves leaves;
  for (const auto role : pki::leaf_roles) {
    if (const auto& text = json[pki::info(role).name].str(); !text.empty()) leaves[role] = text;
  }
  return leaves;
}

}  // namespace

Renewal Renewal::parse(const etcd::KeyValue& stored, etcd::Id cluster_id, etcd::Id member_id) {
  const auto json = doc::parse_json(stored.value).value_or(Value());
  const auto request = doc::parse_json(json["request"].str()).value_or(Value());
  Renewal renewal{.issuer = request["issuer"].str(),
                  .certificates = leaves_in(request["certificates"]),
                  .answers = leaves_in(json["answers"]),
                  .refusal = text::printable(json["refusal"].str()),
                  .stored = stored};
  const auto message = text_to_sign("renewal", cluster_id, member_id, json["request"].str());
  renewal.is_proven = json["format"].number() == 1 && !renewal.certificates.empty();
  for (const auto& [role, certificate] : renewal.certificates) {
    const auto* name = pki::info(role).name;
    const auto signature = pki::from_base64(json["signatures"][name].str()).value_or("");
    renewal.is_proven = renewal.is_proven && pki::verify(message, signature, certificate);
    if (contains(request["wanted"].strings(), name)) renewal.wanted.push_back(role);
  }
  return renewal;
}

Renewal Renewal::of(const pki::Bundle& bundle, std::string issuer, std::vector<pki::Role> wanted) {
  Renewal renewal{.issuer = std::move(issuer), .wanted = std::move(wanted), .is_proven = true};
  for (const auto role : pki::leaf_roles) {
    if (pki::key_matches(bundle[role])) renewal.certificates[role] = pki::certificates_only(bundle[role].certificate);
  }
  std::erase_if(renewal.wanted, [&](pki::Role role) { return !renewal.certificates.contains(role); });
  std::ranges::sort(renewal.wanted);
  return renewal;
}

bool Renewal::is_same_request(const Renewal& other) const {
  return is_proven == other.is_proven && issuer == other.issuer && certificates == other.certificates &&
         wanted == other.wanted;
}

Renewals read_renewals(etcd::Client& client, etcd::Id cluster_id) {
  Renewals renewals;
  for (const auto& [id, found] : read_member_keys(client, renewals_prefix))
    renewals[id] = Renewal::parse(found, cluster_id, id);
  return renewals;
}

bool ask_for_renewal(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Renewal& renewal,
                     const pki::Bundle& keys) {
  const auto body = doc::to_json(Value::map({{"issuer", renewal.issuer},
                                             {"certificates", by_role(renewal.certificates)},
                                             {"wanted", pki::names_of(renewal.wanted)}}));
  auto signatures = renewal.certificates;
  for (auto& [role, signature] : signatures)
    signature = pki::to_base64(pki::sign(text_to_sign("renewal", cluster_id, member_id, body), keys[role].key));
  const auto value = Value::map({{"format", 1}, {"request", body}, {"signatures", by_role(signatures)}});
  return client.put_if(member_key(renewals_prefix, member_id), renewal.stored.revision, doc::to_json(value));
}

bool answer_renewal(etcd::Client& client, etcd::Id member_id, const Renewal& renewal) {
  auto value = doc::parse_json(renewal.stored.value).value_or(Value());
  value.slot("answers") = by_role(renewal.answers);
  value.slot("refusal") = renewal.refusal;
  return client.put_if(member_key(renewals_prefix, member_id), renewal.stored.revision, doc::to_json(value));
}

void erase_renewal(etcd::Client& client, etcd::Id member_id) { client.erase(member_key(renewals_prefix, member_id)); }

}  // namespace etcdboot::cluster
