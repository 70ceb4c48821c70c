#include "lib/node/state.hpp"

#include "lib/node/own_file.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {

using doc::Value;

Value to_json(const State& state) {
  auto json = Value::map({{"memberId", etcd::to_string(state.member_id)},
                          {"clusterId", etcd::to_string(state.cluster_id)},
                          {"endpoints", net::to_strings(state.endpoints)},
                          {"peerURLs", net::to_strings(state.peer_urls)},
                          {"joinedBy", state.joined_by},
                          {"kubeadmConfig", state.kubeadm_config},
                          {"storedConfig", state.stored_config},
                          {"manifest", state.member},
                          {"setAside", state.set_aside}});
  if (state.began_as_learner) json.slot("beganAsLearner") = true;
  if (state.lags_stored_config) json.slot("lagsStoredConfig") = true;
  if (state.failed_attempt != cluster::Attempt()) json.slot("failedAttempt") = state.failed_attempt.to_json();
  if (const auto& kept = state.kept_image; !kept.image.empty())
    json.slot("keptImage") = Value::map({{"image", kept.image}, {"insteadOf", kept.instead_of}});
  if (!state.former.service.empty())
    json.slot("former") = Value::map({{"service", state.former.service}, {"manifest", state.former.member}});
  if (!state.stopped_member.empty()) json.slot("stoppedManifest") = state.stopped_member;
  if (!state.begun.forks.empty()) json.slot("begunHistory") = state.begun.to_json();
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
  State state{id_in(json["memberId"]),     id_in(json["clusterId"]),      urls_in(json["endpoints"]),
              urls_in(json["peerURLs"]),   json["joinedBy"].str(),        {},
              json["kubeadmConfig"].str(), json["storedConfig"].str(),    json["manifest"].str(),
              json["setAside"].strings(),  json["beganAsLearner"].truth()};
  state.lags_stored_config = json["lagsStoredConfig"].truth();
  state.failed_attempt = cluster::Attempt::from_json(json["failedAttempt"]);
  state.kept_image = {json["keptImage"]["image"].str(), json["keptImage"]["insteadOf"].str()};
  state.former = {json["former"]["service"].str(), json["former"]["manifest"].str()};
  state.stopped_member = json["stoppedManifest"].str();
  state.begun = cluster::History::from_json(json["begunHistory"]);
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

State load_state(const host::Files& files) { return state_from(read_own_file(files, state_file).value_or(Value())); }

State load_state_or_none(const host::Files& files) {
  try {
    return load_state(files);
  } catch (const DamagedFile&) {
    return {};
  }
}

void save_state(const host::Files& files, const State& state) { write_own_file(files, state_file, to_json(state)); }

void clear_state(const host::Files& files) {
  files.remove(upkeep_file);
  files.remove(state_file);
}

void back_up_state(const host::Files& files, const std::string& folder) {
  if (const auto state = load_state_or_none(files); state.layer)
    write_own_file(files, path::join(folder, "node.json"), to_json(state));
}

}  // namespace etcdboot::node
