#include "lib/cluster/trust.hpp"

#include "lib/diag/error.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::cluster {
namespace {

using doc::Value;

// The stored words, in the order of `Trust::Stage`.
constexpr std::array stage_words{"none", "trusting", "issuing", "finished", "returning", "aborted"};

std::string signed_trust(const std::string& body) { return "etcdboot trust, format 1\n" + body; }

}  // namespace

const char* Trust::stage_name() const { return stage_words.at(static_cast<std::size_t>(stage)); }

std::size_t Trust::count_ended() const { return revoked.size() + pki::pins_in(former).size(); }

std::string Trust::anchors(const std::string& authority) const {
  return is_by_pin && is_rotating() ? to : pki::without_authorities(authority, former);
}

std::string Trust::with_new_ca(const std::string& authority) const {
  const bool adds = stage != Stage::none && stage != Stage::aborted && pki::same_authority(authority, from);
  return adds ? pki::with_authorities(authority, to) : authority;
}

bool Trust::must_replace(const std::string& certificate) const {
  if (stage == Stage::none || stage == Stage::trusting) return false;
  const auto leaf = pki::Certificate::parse(certificate);
  const auto signer = pki::Certificate::parse(to);
  if (!leaf || !signer) return false;
  const bool is_from_new = leaf->is_issued_by(*signer);
  return is_on_new_ca() ? !is_from_new && pki::is_signed_by(certificate, from) : is_from_new;
}

std::vector<pki::Role> Trust::roles_to_replace(const pki::Bundle& certificates) const {
  std::vector<pki::Role> roles;
  for (const auto role : pki::leaf_roles) {
    if (must_replace(certificates[role].certificate)) roles.push_back(role);
  }
  return roles;
}

std::string Trust::with_all_known(const std::string& authority) const {
  return pki::with_authorities(authority, from + to + former);
}

void Trust::copy_into(pki::Bundle& certificates) const {
  if (order != 0) certificates.trust = text;
  if (!list.empty()) certificates.revocations = list;
}

void Trust::sign(const Strings& keys) {
  auto fields = Value::map({{"order", order},
                            {"stage", stage_name()},
                            {"from", from},
                            {"to", to},
                            {"bridge", bridge},
                            {"byPin", is_by_pin},
                            {"former", former},
                            {"revoked", revoked},
                            {"list", pki::to_base64(list)}});
  for (const auto& [what, time] : ended) fields.slot("ended").slot(what) = time;
  const auto body = doc::to_json(fields);
  Strings signatures;
  for (const auto& key : keys) signatures.push_back(pki::to_base64(pki::sign(signed_trust(body), key)));
  text = doc::to_json(Value::map({{"format", 1}, {"trust", body}, {"signatures", signatures}}));
}

std::optional<Trust> Trust::parse(const std::string& text) {
  const auto json = doc::parse_json(text).value_or(Value());
  const auto body = doc::parse_json(json["trust"].str()).value_or(Value());
  const auto* word = std::find(stage_words.begin(), stage_words.end(), body["stage"].str());
  if (json["format"].number() != 1 || body["order"].number() == 0 || word == stage_words.end()) return std::nullopt;
  std::map<std::string, std::time_t> ended;
  for (const auto& each : body["ended"].entries()) ended[each.key] = static_cast<std::time_t>(each.value.number());
  return Trust{.order = body["order"].number(),
               .stage = static_cast<Stage>(word - stage_words.begin()),
               .from = body["from"].str(),
               .to = body["to"].str(),
               .bridge = body["bridge"].str(),
               .is_by_pin = body["byPin"].truth(),
               .former = body["former"].str(),
               .revoked = body["revoked"].strings(),
               .list = pki::from_base64(body["list"].str()).value_or(""),
               .ended = std::move(ended),
               .text = text};
}

bool Trust::is_signed_by(const std::string& authorities) const {
  const auto json = doc::parse_json(text).value_or(Value());
  const auto message = signed_trust(json["trust"].str());
  for (const auto& authority : pki::Certificate::parse_all(authorities)) {
    for (const auto& signature : authority.is_ca ? json["signatures"].strings() : Strings()) {
      if (pki::verify(message, pki::from_base64(signature).value_or(""), authority.pem)) return true;
    }
  }
  return false;
}

Trust own_trust(const pki::Bundle& certificates) {
  if (certificates.trust.empty()) return {};
  const auto& authority = certificates[pki::Role::ca].certificate;
  const auto own = Trust::parse(certificates.trust).value_or(Trust());
  if (own.order == 0 && doc::parse_json(certificates.trust).value_or(Value())["format"].number() > 1)
    throw Error("trust.json was written by a newer etcdboot", "upgrade etcdboot on this host");
  // The copy is written before the new CA is added, and stays after a CA is removed, so its signer may not be in the
  // file.
  const bool starts_here = own.stage != Trust::Stage::finished && pki::same_authority(own.from, authority);
  return starts_here || own.is_signed_by(authority) ? own : Trust();
}

TrustVerdict verify_trust(const std::string& stored, const pki::Bundle& certificates, const std::string& pin) {
  using Kind = TrustVerdict::Kind;
  const auto own = own_trust(certificates);
  if (stored == own.text) return {Kind::accepted, own};
  if (stored.empty()) return {Kind::stale, own};
  const auto found = Trust::parse(stored);
  if (!found) return {Kind::forged, own};

  const auto signer = pki::Certificate::first_in(found->to);
  // Whoever has the old key may have written the node's copy, and then its order means nothing.
  const bool is_news = pki::pin_of(own.to) != pin || found->order > own.order;
  if (pki::pin_of(signer) == pin && is_news && found->is_signed_by(signer.pem)) return {Kind::accepted, *found};
  if (found->is_signed_by(own.anchors(certificates[pki::Role::ca].certificate)))
    return found->order > own.order ? TrustVerdict{Kind::accepted, *found} : TrustVerdict{Kind::stale, own};
  return {found->is_by_pin && found->order > own.order ? Kind::needs_pin : Kind::forged, own};
}

}  // namespace etcdboot::cluster
