#include "lib/node/journal.hpp"

#include <array>

#include "lib/node/own_file.hpp"

namespace etcdboot::node {
namespace {

using doc::Value;

// The stored words, in the order of each record's `Stage`.
constexpr std::array join_stages{"adding", "starting", "promoting", "undoing"};
constexpr std::array change_stages{"restarting", "moving", "undoing"};
constexpr std::array restore_stages{"staging", "clearing", "installing", "starting", "undoing"};

template <class Stage, std::size_t size>
const char* stage_name(const std::array<const char*, size>& names, Stage stage) {
  return names.at(static_cast<std::size_t>(stage));
}

template <class Stage, std::size_t size>
Stage stage_in(const std::array<const char*, size>& names, const Value& json) {
  const auto* found = std::find(names.begin(), names.end(), json["stage"].str());
  if (found == names.end()) throw damaged_file(journal_file);
  return static_cast<Stage>(found - names.begin());
}

// Every record has these keys. Other keys are written only if they differ from their defaults.
Value record_with(const char* stage, std::initializer_list<doc::Entry> entries) {
  auto json = Value::map({{"stage", stage}, {"memberId", "0"}, {"next", to_json(State())}});
  for (const auto* key : {"oldPeerURLs", "newPeerURLs", "endpoints"}) json.slot(key) = Value::list();
  for (const auto* key : {"oldManifest", "newManifest", "fallbackManifest", "inputs", "snapshot", "stamp"})
    json.slot(key) = "";
  for (const auto& entry : entries) json.slot(entry.key) = entry.value;
  return json;
}

void add_certificates(Value& json, const ReplacedCertificates& certificates) {
  for (const auto& each : pki::roles) {
    const auto& pair = certificates.old[each.role];
    if (pair.certificate.empty()) continue;
    json.slot("oldCertificates").slot(each.name) =
        Value::map({{"certificate", pair.certificate}, {"key", each.role == pki::Role::ca ? "" : pair.key}});
  }
  for (const auto& [role, certificate] : certificates.written)
    json.slot("newCertificates").slot(pki::info(role).name) = certificate;
}

ReplacedCertificates certificates_in(const Value& json) {
  ReplacedCertificates certificates;
  for (const auto& each : pki::roles) {
    const auto& pair = json["oldCertificates"][each.name];
    certificates.old[each.role] = {pair["certificate"].str(), pair["key"].str()};
    if (const auto* written = json["newCertificates"].find(each.name)) certificates.written[each.role] = written->str();
  }
  return certificates;
}

Value record_json(const InitRecord& record) {
  return record_with("starting", {{"newManifest", record.member},
                                  {"newPeerURLs", net::to_strings(record.founders)},
                                  {"next", to_json(record.next)}});
}

Value record_json(const SealRecord& record) {
  return record_with("sealing", {{"oldManifest", record.unsealed}, {"newManifest", record.sealed}});
}

Value record_json(const JoinRecord& record) {
  return record_with(stage_name(join_stages, record.stage), {{"memberId", etcd::to_string(record.member_id)},
                                                             {"newManifest", record.member},
                                                             {"newPeerURLs", net::to_strings(record.peer_urls)},
                                                             {"endpoints", net::to_strings(record.endpoints)},
                                                             {"inputs", record.inputs},
                                                             {"stamp", record.stamp},
                                                             {"next", to_json(record.next)}});
}

Value record_json(const ApplyRecord& record) {
  auto json =
      record_with(stage_name(change_stages, record.stage), {{"memberId", etcd::to_string(record.member_id)},
                                                            {"oldManifest", record.old_member},
                                                            {"newManifest", record.new_member},
                                                            {"fallbackManifest", record.fallback_member},
                                                            {"oldPeerURLs", net::to_strings(record.old_peer_urls)},
                                                            {"newPeerURLs", net::to_strings(record.new_peer_urls)},
                                                            {"endpoints", net::to_strings(record.endpoints)},
                                                            {"snapshot", record.snapshot},
                                                            {"stamp", record.stamp},
                                                            {"next", to_json(record.next)}});
  if (record.had_quorum == record.endpoints.empty()) json.slot("hadQuorum") = record.had_quorum;
  if (!record.upload.empty()) json.slot("upload") = record.upload;
  add_certificates(json, record.certificates);
  return json;
}

Value record_json(const RestoreRecord& record) {
  auto json = record_with(stage_name(restore_stages, record.stage), {{"oldManifest", record.old_member},
                                                                     {"newManifest", record.new_member},
                                                                     {"inputs", record.inputs},
                                                                     {"stamp", record.stamp},
                                                                     {"next", to_json(record.next)}});
  if (record.had_data) json.slot("hadData") = true;
  if (record.revision != 0) json.slot("revision") = record.revision;
  if (!record.history.forks.empty()) json.slot("history") = record.history.to_json();
  add_certificates(json, record.certificates);
  return json;
}

Value record_json(const ResetRecord& record) {
  auto json = record_with(
      "clearing",
      {{"oldManifest", record.member}, {"stamp", record.stamp}, {"memberId", etcd::to_string(record.member_id)}});
  if (!record.was_installed) json.slot("wasStopped") = true;
  if (record.has_left) json.slot("hasLeft") = true;
  if (record.removes_ca) json.slot("removesCA") = true;
  return json;
}

Value record_json(const AdoptRecord& record) {
  return record_with(
      "starting",
      {{"newManifest", record.our_member}, {"priorities", record.priorities}, {"next", to_json(record.next)}});
}

Journal journal_from(const Value& json) {
  const auto& command = json["command"].str();
  const auto& old_member = json["oldManifest"].str();
  const auto& new_member = json["newManifest"].str();
  const auto& stamp = json["stamp"].str();
  const auto& stage = json["stage"].str();
  const auto member_id = id_in(json["memberId"]);
  // An id of 0 says that there is no member yet, and the stamp becomes part of file names.
  const bool has_bad_id = !json["memberId"].is_null() && !text::parse_unsigned(json["memberId"].str(), 16);
  if (has_bad_id || text::has(stamp, "/") || !text::is_printable(stamp)) throw damaged_file(journal_file);
  // The member list may be set to these URLs, so none may be skipped as malformed.
  for (const auto* key : {"oldPeerURLs", "newPeerURLs"}) {
    if (urls_in(json[key]).size() != json[key].items().size()) throw damaged_file(journal_file);
  }
  const auto new_peer_urls = urls_in(json["newPeerURLs"]);
  const auto endpoints = urls_in(json["endpoints"]);
  if (command == "init" && stage == "sealing") return SealRecord{old_member, new_member};
  if (command == "init" && stage == "starting") return InitRecord{new_member, new_peer_urls, state_from(json["next"])};
  if (command == "join") {
    return JoinRecord{stage_in<JoinRecord::Stage>(join_stages, json),
                      member_id,
                      new_member,
                      new_peer_urls,
                      endpoints,
                      json["inputs"].str(),
                      stamp,
                      state_from(json["next"])};
  }
  if (command == "apply") {
    return ApplyRecord{stage_in<ApplyRecord::Stage>(change_stages, json),
                       member_id,
                       old_member,
                       new_member,
                       json["fallbackManifest"].str(),
                       urls_in(json["oldPeerURLs"]),
                       new_peer_urls,
                       endpoints,
                       json["hadQuorum"].is_null() ? !endpoints.empty() : json["hadQuorum"].truth(),
                       certificates_in(json),
                       json["snapshot"].str(),
                       stamp,
                       state_from(json["next"]),
                       json["upload"].str()};
  }
  if (command == "recover" || command == "snapshot restore") {
    return RestoreRecord{command == "recover",
                         stage_in<RestoreRecord::Stage>(restore_stages, json),
                         old_member,
                         new_member,
                         json["hadData"].truth(),
                         json["revision"].number(),
                         certificates_in(json),
                         json["inputs"].str(),
                         stamp,
                         state_from(json["next"]),
                         cluster::History::from_json(json["history"])};
  }
  if ((command == "adopt" || command == "adopt --undo") && stage == "starting") {
    AdoptRecord record{command != "adopt", new_member, json["priorities"].strings(), state_from(json["next"])};
    // The service's name becomes part of file names.
    if (const auto& name = record.next.former.service; !name.ends_with(".service") || text::has(name, "/"))
      throw damaged_file(journal_file);
    return record;
  }
  if (command != "reset" || stage != "clearing") throw damaged_file(journal_file);
  return ResetRecord{
      old_member, stamp, member_id, !json["wasStopped"].truth(), json["hasLeft"].truth(), json["removesCA"].truth()};
}

struct CommandName {
  const char* operator()(const InitRecord& /*record*/) const { return "init"; }
  const char* operator()(const SealRecord& /*record*/) const { return "init"; }
  const char* operator()(const JoinRecord& /*record*/) const { return "join"; }
  const char* operator()(const ApplyRecord& /*record*/) const { return "apply"; }
  const char* operator()(const RestoreRecord& record) const {
    return record.is_recovery ? "recover" : "snapshot restore";
  }
  const char* operator()(const AdoptRecord& record) const { return record.gives_back ? "adopt --undo" : "adopt"; }
  const char* operator()(const ResetRecord& /*record*/) const { return "reset"; }
};

}  // namespace

std::string command_of(const Journal& journal) { return std::visit(CommandName(), journal); }

bool has_journal(const host::Files& files) { return files.exists(journal_file); }

std::optional<Journal> load_journal(const host::Files& files) {
  const auto json = read_own_file(files, journal_file);
  return json ? std::optional(journal_from(*json)) : std::nullopt;
}

void save_journal(const host::Files& files, const Journal& journal) {
  auto json = std::visit([](const auto& record) { return record_json(record); }, journal);
  json.slot("command") = command_of(journal);
  write_own_file(files, journal_file, std::move(json));
}

void clear_journal(const host::Files& files) { files.remove(journal_file); }

}  // namespace etcdboot::node
