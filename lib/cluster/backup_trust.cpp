#include "lib/cluster/backup_trust.hpp"

#include <limits>

#include "lib/doc/json.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::cluster {
namespace {

std::string signed_backup(const std::string& body) { return "etcdboot backup, format 1\n" + body; }

doc::Value known_format(const std::string& text) {
  auto json = doc::parse_json(text).value_or(doc::Value());
  if (json["format"].number() > 1)
    throw Error(Exit::failed, ProblemId::damaged_record, "the backup store has a record that a newer etcdboot wrote",
                "upgrade etcdboot on this host");
  return json["format"].number() == 1 ? json : doc::Value();
}

// The CA that has signed the certificate if the record has dropped it, and the serials that the record revokes.
Strings ends_of(const std::string& certificate, const Trust& trust, const std::string& authorities) {
  auto ends = pki::serials_in(certificate);
  std::erase_if(ends, [&](const std::string& serial) { return !contains(trust.revoked, serial); });
  if (trust.former.empty() || pki::is_signed_by(certificate, pki::without_authorities(authorities, trust.former)))
    return ends;
  for (const auto& each : pki::Certificate::parse_all(trust.former)) {
    if (pki::is_signed_by(certificate, each.pem)) ends.push_back(pki::pin_of(each));
  }
  return ends;
}

}  // namespace

std::string BackupSignature::signed_with(const pki::Pair& pair) const {
  auto said = doc::Value::map({{"name", name},
                               {"storedSize", stored_size},
                               {"size", size},
                               {"sha256", sha256},
                               {"recipients", recipients},
                               {"ended", ended}});
  if (end.revision != 0) {
    said.slot("end") = doc::Value::map(
        {{"revision", end.revision}, {"time", end.time}, {"tag", end.tag}, {"auth", end.auth}, {"series", end.series}});
  }
  const auto body = doc::to_json(said);
  return doc::to_json(doc::Value::map({{"format", 1},
                                       {"file", body},
                                       {"signer", pki::certificates_only(pair.certificate)},
                                       {"signature", pki::to_base64(pki::sign(signed_backup(body), pair.key))}}));
}

std::optional<BackupSignature> BackupSignature::verify(const std::string& text, const std::string& name) {
  // Anybody may have written it, so a newer format is only one more signature that does not count.
  const auto json = doc::parse_json(text).value_or(doc::Value());
  const auto& signer = json["signer"].str();
  const auto body = doc::parse_json(json["file"].str()).value_or(doc::Value());
  if (json["format"].number() != 1 || body["name"].str() != name || !pki::Certificate::parse(signer) ||
      !pki::verify(signed_backup(json["file"].str()), pki::from_base64(json["signature"].str()).value_or(""), signer))
    return std::nullopt;
  const auto& end = body["end"];
  return BackupSignature{name,
                         body["storedSize"].number(),
                         body["size"].number(),
                         body["sha256"].str(),
                         body["recipients"].str(),
                         body["ended"].number(),
                         signer,
                         {end["revision"].number(), static_cast<std::time_t>(end["time"].number()), end["tag"].str(),
                          end["auth"].number(), end["series"].str()}};
}

std::string tag_of_revision(const std::string& digest, const std::string& founding_mark) {
  if (digest.empty() || founding_mark.empty()) return "";
  return text::to_hex(pki::hmac_sha256(founding_mark, digest).substr(0, 8));
}

std::string tag_of(Strings texts) {
  std::ranges::sort(texts);
  return text::to_hex(pki::sha256(text::join(texts, "\n")).substr(0, 4));
}

std::string BackupRecord::text() const {
  // A store may be less private than the cluster, and nothing here needs the members' addresses.
  auto line = history;
  for (auto* forks : {&line.forks, &line.replaced}) {
    for (auto& fork : *forks) fork.former_urls.clear();
  }
  return doc::to_json(doc::Value::map({{"format", 1},
                                       {"history", line.to_json()},
                                       {"ca", pki::certificates_only(authority)},
                                       {"trust", trust.text},
                                       {"backup", backup},
                                       {"uploadOrder", upload_order}}));
}

std::optional<BackupRecord> BackupRecord::parse(const std::string& text) {
  const auto json = known_format(text);
  BackupRecord record{History::from_json(json["history"]), pki::certificates_only(json["ca"].str()),
                      Trust::parse(json["trust"].str()).value_or(Trust()), json["backup"].str(),
                      json["uploadOrder"].number()};
  return record.authority.empty() || record.trust.text != json["trust"].str() ? std::nullopt
                                                                              : std::optional(std::move(record));
}

std::string BackupRecord::tag() const {
  Strings parts{trust.text, backup, std::to_string(upload_order)};
  for (const auto& each : pki::Certificate::parse_all(authority)) parts.push_back(each.pem);
  return tag_of(parts);
}

Signers Signers::of(const pki::Bundle& certificates, const std::vector<BackupRecord>& records) {
  const auto& authority = certificates[pki::Role::ca].certificate;
  const auto own = own_trust(certificates);
  Signers signers{own.with_all_known(authority), pki::without_authorities(authority, own.former)};
  signers.binding.emplace_back().trust = own;
  for (const auto& record : records) {
    if (!record.trust.is_signed_by(own.anchors(authority))) continue;
    signers.authorities = record.trust.with_all_known(signers.authorities);
    signers.binding.push_back(record);
  }
  return signers;
}

Signer Signers::judge(const std::string& certificate, const backup::HistoryName& history, std::time_t time) const {
  if (authorities.empty() || !pki::is_signed_by(certificate, authorities)) return Signer::other_ca;
  if (!pki::Certificate::first_in(certificate).server_auth) return Signer::client;
  for (const auto& record : binding) {
    // What a trial restore on another host revokes must not void the backups of the cluster that it came from.
    if (const auto* fork = fork_from(history, record.history); fork != nullptr && !fork->is_in_place) continue;
    const auto& dates = record.trust.ended;
    for (const auto& each : ends_of(certificate, record.trust, authorities)) {
      if (!dates.contains(each) || dates.at(each) < time) return Signer::revoked;
    }
  }
  return Signer::member;
}

bool Signers::may_sign(const std::string& certificate, const backup::HistoryName& history) const {
  return judge(certificate, history, std::numeric_limits<std::time_t>::max()) == Signer::member;
}

}  // namespace etcdboot::cluster
