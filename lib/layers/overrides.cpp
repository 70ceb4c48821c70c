#include "lib/layers/overrides.hpp"

#include "lib/config/read.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/flags/table.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/member/secrets.hpp"
#include "lib/render/render.hpp"

namespace etcdboot::layers {
namespace {

constexpr std::string_view variable_prefix = "$";

// Every client of etcd can read a report, which must also stay small.
std::string shown_value(const std::string& name, const std::string& value) {
  constexpr std::size_t longest = 300;
  return value.size() > longest ? member::hidden : member::without_secrets(name, flags::masked(name, value));
}

void add_flag(NamedValues& values, const std::string& name, const std::string& value) {
  if (flags::is_founding(name)) return;
  if (name != "feature-gates") {
    values[flags::canonical(name)] = shown_value(name, value);
    return;
  }
  for (const auto& gate : text::list_items(value)) {
    const auto parts = text::cut(gate, "=");
    add_flag(values, std::string(flags::gate_prefix) + text::trim(parts.before), text::trim(parts.after));
  }
}

NamedValues values_of(const config::LocalEtcd& etcd) {
  NamedValues values;
  for (const auto& field : config::local_fields) {
    const auto& given = etcd.*field.member;
    if (given) values[field.member == &config::LocalEtcd::data_dir ? "data-dir" : field.path] = given.value;
  }
  for (const auto& arg : etcd.args) {
    if (arg.method == config::MergeMethod::replace) add_flag(values, arg.name, arg.value);
  }
  for (const auto& env : etcd.envs) {
    const auto flag = flags::flag_of(env.name);
    if (!flag.empty()) add_flag(values, flag, env.value);
    if (flag.empty()) values[std::string(variable_prefix) + env.name] = shown_value(env.name, env.value);
  }
  return values;
}

// Only a render tells what a patch does.
std::vector<cluster::OwnValue> patched_values(const node::State& state, const host::Facts& facts) {
  auto inputs = inputs_of(state);
  inputs.membership.stage = flags::Stage::member;
  const auto plan = render::draft(inputs, facts);
  std::vector<cluster::OwnValue> own;
  for (const auto& patch : inputs.patches) {
    NamedValues values;
    for (const auto& [name, setting] : plan.settings.flags) {
      if (setting.origin.source == patch.path) add_flag(values, name, setting.value);
    }
    if (plan.image.origin.source == patch.path) values["imageTag"] = render::split_reference(plan.image.reference).tag;
    for (const auto& [name, value] : values) own.push_back({name, value, patch.path, true});
  }
  return own;
}

}  // namespace

NamedValues values_in(const config::Cluster& cluster) {
  auto values = values_of(cluster.etcd);
  for (const auto& field : config::cluster_fields) {
    const auto& given = cluster.*field.member;
    const bool shapes_no_member = field.member == &config::Cluster::kubernetes_version ||
                                  field.member == &config::Cluster::control_plane_endpoint;
    if (given && !shapes_no_member) values.try_emplace(field.path, given.value);
  }
  return values;
}

std::vector<cluster::OwnValue> own_values(const node::State& state, const host::Facts& facts) {
  if (!state.layer) return {};
  std::map<std::string, cluster::OwnValue> from_clusters;
  std::map<std::string, cluster::OwnValue> highest;
  for (const auto& source : state.layer->sources) {
    if (source.name == node::former_source) continue;
    const auto documents = config::read_saved(source.yaml, source.name);
    for (const auto& [name, value] : values_in(flags::flatten(documents.clusters)))
      from_clusters[name] = {name, value, source.name};
    for (const auto& node : documents.nodes) {
      for (const auto& [name, value] : values_of(node.etcd)) highest[name] = {name, value, source.name};
    }
  }
  highest.merge(from_clusters);
  if (!state.layer->patches.empty()) {
    for (const auto& each : patched_values(state, facts)) highest[each.name] = each;
  }
  const auto stored = values_in(flags::flatten(config::read_saved(state.stored_config, stored_source).clusters));
  std::vector<cluster::OwnValue> own;
  for (const auto& [name, each] : highest) {
    if (!name.starts_with(variable_prefix) || stored.contains(name)) own.push_back(each);
  }
  return own;
}

std::vector<cluster::OwnValue> overriding(const std::vector<cluster::OwnValue>& own, const NamedValues& uploaded) {
  std::vector<cluster::OwnValue> found;
  for (const auto& each : own) {
    const auto other = uploaded.find(each.name);
    if (other != uploaded.end() && (other->second != each.value || text::has(each.value, member::hidden)))
      found.push_back(each);
  }
  return found;
}

}  // namespace etcdboot::layers
