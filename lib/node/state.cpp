#include "lib/node/state.hpp"

#include "lib/doc/json.hpp"
#include "lib/host/atomic_file.hpp"
#include "lib/host/process.hpp"
#include "lib/host/system.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

using doc::Value;

constexpr std::uint64_t state_format = 1;
constexpr const char* state_file = "/var/lib/etcdboot/node.json";
constexpr const char* journal_file = "/var/lib/etcdboot/journal.json";
constexpr const char* id_file = "/var/lib/etcdboot/id.json";

etcd::Id id_in(const Value& json) { return text::parse_unsigned(json.str(), 16).value_or(0); }
net::Urls urls_in(const Value& json) { return net::parse_urls(json.strings()); }

std::optional<Value> read_own_file(const host::Files& files, const std::string& path) {
  const auto text = files.read(path);
  if (!text) return std::nullopt;
  auto json = doc::parse_json(*text).value_or(Value());
  if (json["format"].number() > state_format)
    throw Error(files.real(path) + " was written by a newer etcdboot", "upgrade etcdboot on this host");
  if (json["format"].number() == 0) {
    throw Error(files.real(path) + " is damaged",
                "put it back from a backup, or move it away; etcdboot then reads the node from its manifest");
  }
  return json;
}

void write_own_file(const host::Files& files, const std::string& path, Value json) {
  json.slot("format") = state_format;
  files.make_folder(state_dir, 0700);
  files.write(path, doc::to_json(json));
}

Value to_json(const State& state) {
  auto json = Value::map({{"memberId", etcd::to_string(state.member_id)},
                          {"clusterId", etcd::to_string(state.cluster_id)},
                          {"endpoints", net::to_strings(state.endpoints)},
                          {"peerURLs", net::to_strings(state.peer_urls)},
                          {"joinedBy", state.joined_by},
                          {"kubeadmConfig", state.kubeadm_config},
                          {"storedConfig", state.stored_config},
                          {"manifest", state.manifest},
                          {"setAside", state.set_aside}});
  if (!state.layer) return json;
  auto layer = Value::map({{"allowUnknownFlags", state.layer->allow_unknown_flags},
                           {"sources", Value::list()},
                           {"patches", Value::list()}});
  for (const auto& source : state.layer->sources)
    layer.slot("sources").push(Value::map({{"name", source.name}, {"yaml", source.yaml}}));
  for (const auto& patch : state.layer->patches)
    layer.slot("patches").push(Value::map({{"path", patch.path}, {"content", patch.content}}));
  json.slot("layer") = std::move(layer);
  return json;
}

State state_from(const Value& json) {
  State state{id_in(json["memberId"]),     id_in(json["clusterId"]),   urls_in(json["endpoints"]),
              urls_in(json["peerURLs"]),   json["joinedBy"].str(),     {},
              json["kubeadmConfig"].str(), json["storedConfig"].str(), json["manifest"].str(),
              json["setAside"].strings()};
  const auto& saved = json["layer"];
  if (!saved.is_map()) return state;
  auto& layer = state.layer.emplace();
  layer.allow_unknown_flags = saved["allowUnknownFlags"].truth();
  for (const auto& source : saved["sources"].items())
    layer.sources.push_back({source["name"].str(), source["yaml"].str()});
  for (const auto& patch : saved["patches"].items())
    layer.patches.push_back({patch["path"].str(), patch["content"].str()});
  return state;
}

}  // namespace

State load_state(const host::Files& files) { return state_from(read_own_file(files, state_file).value_or(Value())); }

void save_state(const host::Files& files, const State& state) { write_own_file(files, state_file, to_json(state)); }

void clear_state(const host::Files& files) { files.remove(state_file); }

void back_up_state(const host::Files& files, const std::string& folder) {
  if (const auto state = load_state(files); state.layer)
    write_own_file(files, path::join(folder, "node.json"), to_json(state));
}

std::optional<Journal> load_journal(const host::Files& files) {
  const auto found = read_own_file(files, journal_file);
  if (!found) return std::nullopt;
  const auto& json = *found;
  Journal journal{json["command"].str(),
                  json["stage"].str(),
                  id_in(json["memberId"]),
                  urls_in(json["oldPeerURLs"]),
                  urls_in(json["newPeerURLs"]),
                  urls_in(json["endpoints"]),
                  json["oldManifest"].str(),
                  json["newManifest"].str(),
                  {},
                  json["fallbackManifest"].str(),
                  json["inputs"].str(),
                  json["snapshot"].str(),
                  json["stamp"].str(),
                  state_from(json["next"])};
  for (const auto& each : pki::roles) {
    const auto& pair = json["oldCertificates"][each.name];
    journal.old_certificates[each.role] = {pair["certificate"].str(), pair["key"].str()};
  }
  return journal;
}

void save_journal(const host::Files& files, const Journal& journal) {
  auto json = Value::map({{"command", journal.command},
                          {"stage", journal.stage},
                          {"memberId", etcd::to_string(journal.member_id)},
                          {"oldPeerURLs", net::to_strings(journal.old_peer_urls)},
                          {"newPeerURLs", net::to_strings(journal.new_peer_urls)},
                          {"endpoints", net::to_strings(journal.endpoints)},
                          {"oldManifest", journal.old_manifest},
                          {"newManifest", journal.new_manifest},
                          {"fallbackManifest", journal.fallback_manifest},
                          {"inputs", journal.inputs},
                          {"snapshot", journal.snapshot},
                          {"stamp", journal.stamp},
                          {"next", to_json(journal.next)}});
  for (const auto& each : pki::roles) {
    const auto& pair = journal.old_certificates[each.role];
    if (pair.certificate.empty()) continue;
    json.slot("oldCertificates").slot(each.name) =
        Value::map({{"certificate", pair.certificate}, {"key", each.role == pki::Role::ca ? "" : pair.key}});
  }
  write_own_file(files, journal_file, std::move(json));
}

void enter_stage(const host::Files& files, Journal& journal, const char* stage) {
  auto next = journal;
  next.stage = stage;
  save_journal(files, next);
  journal = std::move(next);
}

void clear_journal(const host::Files& files) { files.remove(journal_file); }

Guard::Guard(const host::Files& files) {
  files.make_folder(state_dir, 0700);
  lock_ = host::try_lock(files.real(path::join(state_dir, "lock")));
  if (!lock_) throw Error(Exit::preflight, "another etcdboot command is changing this node", "wait for it to end");
  // A kill between naming a new file and renaming it leaves that name behind.
  for (const auto* file : {state_file, journal_file, id_file, manifest::file}) files.remove(host::temporary_name(file));
  for (const auto& name : files.list(backups_dir)) {
    if (name.starts_with('.') && name.ends_with(host::temporary_ending)) files.remove(path::join(backups_dir, name));
  }
  auto id = read_own_file(files, id_file).value_or(Value())["id"].str();
  if (id.empty()) {
    id = pki::random_hex(8);
    write_own_file(files, id_file, Value::map({{"id", id}}));
  }
  // Clones of one disk image share the file, but not the host name.
  node_id_ = host::inspect().name + "/" + id;
}

}  // namespace etcdboot::node
