#include "lib/cluster/stored_config.hpp"

#include "lib/diag/error.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::cluster {
namespace {

// The prefix keeps a signature that the key made for another purpose from passing for one of ours.
std::string signed_text(const std::string& yaml) { return "etcdboot cluster-wide config, format 1\n" + yaml; }

}  // namespace

std::string founding_mark(const std::string& stored) {
  return doc::parse_json(stored).value_or(doc::Value())["founding"].str();
}

std::string sign_config(const std::string& yaml, const pki::Pair& peer, const std::string& earlier) {
  return doc::to_json(doc::Value::map({{"format", 1},
                                       {"founding", earlier.empty() ? pki::random_hex(8) : founding_mark(earlier)},
                                       {"config", yaml},
                                       {"signer", pki::certificates_only(peer.certificate)},
                                       {"signature", pki::to_base64(pki::sign(signed_text(yaml), peer.key))}}));
}

std::string verify_config(const std::string& stored, const std::string& authority) {
  const auto refusal = [](const std::string& why) {
    return Error(std::string("the config stored in etcd at ") + config_key + " has no valid signature: " + why,
                 "find out who wrote it; then, on a member, run `etcdboot config upload --replace --config FILE`");
  };
  const auto json = doc::parse_json(stored).value_or(doc::Value());
  if (json["format"].number() > 1)
    throw Error("the config stored in etcd was written by a newer etcdboot", "upgrade etcdboot on this host");
  const auto& signer = json["signer"].str();
  const auto certificate = pki::Certificate::parse(signer);
  if (json["format"].number() != 1 || !certificate) throw refusal("it is not in etcdboot's format");
  if (!pki::is_signed_by(signer, authority)) throw refusal("its signer is not from this cluster's CA");
  if (!certificate->server_auth)
    throw refusal("its signer, " + text::quote(certificate->common_name) + ", is a client and not a member");
  const auto& yaml = json["config"].str();
  if (!pki::verify(signed_text(yaml), pki::from_base64(json["signature"].str()).value_or(""), signer))
    throw refusal("it was changed after it was signed");
  return yaml;
}

}  // namespace etcdboot::cluster
