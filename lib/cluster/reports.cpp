#include "lib/cluster/reports.hpp"

#include <array>

#include "lib/cluster/member_keys.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/doc/json.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::cluster {
namespace {

using doc::Value;

constexpr std::string_view reports_prefix = "/etcdboot/reports/";
// The stored words, in the order of `Attempt::Kind`.
constexpr std::array attempt_words{"none", "running", "failed", "refused", "needsOutage"};

std::time_t date_in(const Value& json) {
  return static_cast<std::time_t>(std::min<std::uint64_t>(json.number(), 1ULL << 40U));
}

Value note_to_json(const TrustNote& note) {
  return Value::map({{"order", note.order},
                     {"needsCertificates", note.needs_certificates},
                     {"needsRestart", note.needs_restart},
                     {"serials", note.serials},
                     {"authorities", note.authorities},
                     {"key", note.key},
                     {"spareKeys", note.spare_keys},
                     {"splitsClientPorts", note.splits_client_ports},
                     {"hasOnlyNewCA", note.has_only_new_ca},
                     {"refused", note.refused}});
}

TrustNote note_from_json(const Value& json) {
  return {json["order"].number(),      json["needsCertificates"].truth(), json["needsRestart"].truth(),
          json["serials"].strings(),   json["authorities"].strings(),     json["key"].str(),
          json["spareKeys"].strings(), json["splitsClientPorts"].truth(), json["hasOnlyNewCA"].truth(),
          json["refused"].number()};
}

Value report_to_json(const Report& report) {
  auto attempts = Value::list();
  for (const auto& each : report.attempts) attempts.push(each.to_json());
  auto own_values = Value::list();
  for (const auto& each : report.own_values)
    own_values.push(Value::map(
        {{"name", each.name}, {"value", each.value}, {"source", each.source}, {"patched", each.is_patched}}));
  return Value::map({{"config", report.config},
                     {"edited", report.is_edited},
                     {"attempts", attempts},
                     {"certificatesEnd", report.certificates_expire},
                     {"backup", report.backup.to_json()},
                     {"trust", note_to_json(report.trust)},
                     {"version", report.version},
                     {"program", report.program},
                     {"replacedBy", report.replaced_by},
                     {"overwritten", report.is_overwritten},
                     {"setsRetention", report.sets_retention},
                     {"lacksRoom", report.lacks_room},
                     {"ownValues", own_values}});
}

}  // namespace

bool Report::operator==(const Report& other) const { return report_to_json(*this) == report_to_json(other); }

Value Attempt::to_json() const {
  auto json =
      Value::map({{"kind", attempt_words.at(static_cast<std::size_t>(kind))}, {"upload", upload}, {"cause", cause}});
  if (!subjects.empty()) json.slot("subjects") = subjects;
  return json;
}

Attempt Attempt::from_json(const Value& json) {
  const auto* word = std::find(attempt_words.begin(), attempt_words.end(), json["kind"].str());
  if (word == attempt_words.end()) return {};
  return {static_cast<Kind>(word - attempt_words.begin()), json["upload"].str(), json["cause"].str(),
          json["subjects"].strings()};
}

Value BackupNote::to_json() const {
  auto json = Value::map({{"store", store}, {"newest", newest}, {"fault", fault}});
  if (!versions_fault.empty()) json.slot("versionsFault") = versions_fault;
  return json;
}

BackupNote BackupNote::from_json(const Value& json) {
  return {json["store"].str(), date_in(json["newest"]), json["fault"].str(), json["versionsFault"].str()};
}

Attempt Report::attempt_at(const std::string& upload) const {
  const auto* found = first_where(attempts, [&](const Attempt& each) { return each.upload == upload; });
  return found != nullptr ? *found : Attempt();
}

std::optional<Report> verify_report(const std::string& value, etcd::Id cluster_id, etcd::Id member_id,
                                    const std::string& authority, const Strings& revoked) {
  const auto json = doc::parse_json(value).value_or(Value());
  const auto& signer = json["signer"].str();
  const auto& body = json["report"].str();
  const auto signature = pki::from_base64(json["signature"].str()).value_or("");
  if (json["format"].number() != 1 || !signer_fault(signer, authority, revoked).empty() ||
      !pki::verify(text_to_sign("report", cluster_id, member_id, body), signature, signer))
    return std::nullopt;

  const auto said = doc::parse_json(body).value_or(Value());
  Report report{said["config"].str(), said["edited"].truth()};
  for (const auto& each : said["attempts"].items()) report.attempts.push_back(Attempt::from_json(each));
  report.certificates_expire = date_in(said["certificatesEnd"]);
  report.backup = BackupNote::from_json(said["backup"]);
  report.trust = note_from_json(said["trust"]);
  report.signer = signer;
  report.version = said["version"].is_null() ? "0.1.0" : said["version"].str();
  report.program = said["program"].str();
  report.replaced_by = said["replacedBy"].str();
  report.is_overwritten = said["overwritten"].truth();
  report.sets_retention = said["setsRetention"].truth();
  report.lacks_room = said["lacksRoom"].truth();
  for (const auto& each : said["ownValues"].items())
    report.own_values.push_back(
        {each["name"].str(), each["value"].str(), each["source"].str(), each["patched"].truth()});
  return report;
}

std::string report_key(etcd::Id member_id) { return member_key(reports_prefix, member_id); }

etcd::Id cluster_of_report(const std::string& value) {
  return etcd::parse_id(doc::parse_json(value).value_or(Value())["clusterId"].str());
}

Reports read_reports(etcd::Client& client, etcd::Id cluster_id, const std::string& authority, const Strings& revoked) {
  Reports reports;
  for (const auto& [id, found] : read_member_keys(client, reports_prefix))
    reports[id] = verify_report(found.value, cluster_id, id, authority, revoked);
  return reports;
}

void write_report(etcd::Client& client, etcd::Id cluster_id, etcd::Id member_id, const Report& report,
                  const pki::Pair& peer, const std::function<void()>& before) {
  const auto key = report_key(member_id);
  const auto earlier = client.get(key);
  const auto& tls = client.tls();
  if (verify_report(earlier.value, cluster_id, member_id, tls.authority, tls.revoked) == report) return;

  before();
  const auto body = doc::to_json(report_to_json(report));
  const auto signature = pki::sign(text_to_sign("report", cluster_id, member_id, body), peer.key);
  const auto value = Value::map({{"format", 1},
                                 {"clusterId", etcd::to_string(cluster_id)},
                                 {"report", body},
                                 {"signer", pki::certificates_only(peer.certificate)},
                                 {"signature", pki::to_base64(signature)}});
  if (!client.put_if(key, earlier.revision, doc::to_json(value)))
    throw etcd::Failure(etcd::Cause::unknown_outcome, "another command has just written this node's report");
}

void erase_report(etcd::Client& client, etcd::Id member_id) { client.erase(report_key(member_id)); }

}  // namespace etcdboot::cluster
