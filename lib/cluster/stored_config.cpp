#include "lib/cluster/stored_config.hpp"

#include "lib/diag/error.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::cluster {
namespace {

// The prefix keeps a signature that the key made for another purpose from passing as a config's signature.
std::string signed_text(const std::string& yaml) { return "etcdboot cluster-wide config, format 1\n" + yaml; }

std::string signed_order(const Upload& upload) {
  return "etcdboot upload, format 1\n" + std::to_string(upload.order) + "\n" + doc::quote_json(upload.founding_mark) +
         "\n" + upload.yaml;
}

}  // namespace

std::string founding_mark(const std::string& stored) {
  return doc::parse_json(stored).value_or(doc::Value())["founding"].str();
}

std::string sign_config(const std::string& yaml, const pki::Pair& peer, const etcd::KeyValue& earlier) {
  const auto mark = founding_mark(earlier.value);
  return sign_upload({yaml, mark.empty() ? pki::random_hex(8) : mark, earlier.read_at}, peer);
}

std::string sign_upload(const Upload& upload, const pki::Pair& peer) {
  const auto& yaml = upload.yaml;
  return doc::to_json(doc::Value::map({{"format", 1},
                                       {"founding", upload.founding_mark},
                                       {"config", yaml},
                                       {"signer", pki::certificates_only(peer.certificate)},
                                       {"signature", pki::to_base64(pki::sign(signed_text(yaml), peer.key))},
                                       {"order", upload.order},
                                       {"orderSignature", pki::to_base64(pki::sign(signed_order(upload), peer.key))}}));
}

std::string unverified_config(const std::string& stored) {
  return doc::parse_json(stored).value_or(doc::Value())["config"].str();
}

std::string signer_of_config(const std::string& stored) {
  return doc::parse_json(stored).value_or(doc::Value())["signer"].str();
}

std::string signer_fault(const std::string& signer, const std::string& authority, const Strings& revoked) {
  const auto certificate = pki::Certificate::parse(signer);
  if (!certificate || !pki::is_signed_by(signer, authority)) return "its signer is not from this cluster's CA";
  if (pki::is_revoked(signer, revoked)) return "its signer, " + text::quote(certificate->common_name) + ", is revoked";
  if (certificate->server_auth) return "";
  return "its signer, " + text::quote(certificate->common_name) + ", is a client and not a member";
}

std::string verify_config(const std::string& stored, const std::string& authority, const Strings& revoked) {
  const auto refusal = [](const std::string& why) {
    return Error(std::string("the config stored in etcd at ") + config_key + " has no valid signature: " + why,
                 "find out who wrote it; then, on a member, run `etcdboot config upload --replace --config FILE`");
  };
  const auto json = doc::parse_json(stored).value_or(doc::Value());
  if (json["format"].number() > 1)
    throw Error("the config stored in etcd was written by a newer etcdboot", "upgrade etcdboot on this host");
  const auto& signer = json["signer"].str();
  if (json["format"].number() != 1 || signer.empty()) throw refusal("it is not in etcdboot's format");
  if (const auto fault = signer_fault(signer, authority, revoked); !fault.empty()) throw refusal(fault);

  const auto& yaml = json["config"].str();
  if (!pki::verify(signed_text(yaml), pki::from_base64(json["signature"].str()).value_or(""), signer))
    throw refusal("it was changed after it was signed");
  return yaml;
}

std::string Upload::id() const {
  return yaml.empty() ? "" : text::to_hex(pki::sha256(signed_order(*this)).substr(0, 8));
}

Upload verify_upload(const etcd::KeyValue& stored, const std::string& authority, const Strings& revoked) {
  if (stored.revision == 0) return {};
  const auto json = doc::parse_json(stored.value).value_or(doc::Value());
  Upload upload{verify_config(stored.value, authority, revoked), json["founding"].str(), json["order"].number()};
  const auto signature = pki::from_base64(json["orderSignature"].str()).value_or("");
  if (!pki::verify(signed_order(upload), signature, json["signer"].str())) upload.order = 0;
  return upload;
}

}  // namespace etcdboot::cluster
