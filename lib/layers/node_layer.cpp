#include "lib/layers/node_layer.hpp"

#include "lib/config/backup.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::layers {
namespace {

bool is_file_source(const std::string& name) { return name.starts_with('/'); }

std::string without_blanks(config::Documents documents) {
  std::erase_if(documents.clusters, [](const config::Cluster& cluster) { return config::is_blank(cluster); });
  std::erase_if(documents.nodes, [](const config::Node& node) { return config::is_blank(node); });
  return config::to_yaml(documents);
}

// Takes out of `old` what `section` sets anew. Gates add up, so they stay.
void drop_overridden(config::LocalEtcd& old, const config::LocalEtcd& section) {
  for (const auto& field : config::local_fields) {
    if (section.*field.member) old.*field.member = {};
  }
  Strings names;
  for (const auto& arg : section.args) {
    if (arg.method == config::MergeMethod::replace) names.push_back(arg.name);
  }
  for (const auto& env : section.envs) names.push_back(flags::flag_of(env.name));
  if (section.data_dir) names.emplace_back("data-dir");
  for (const auto& name : names) {
    if (!name.empty() && name != "feature-gates") flags::forget_flag(old, name);
  }
}

}  // namespace

std::vector<config::Cluster> shared_clusters(const node::State& state) {
  auto clusters = config::read_saved(state.kubeadm_config, kubeadm_source).clusters;
  Diagnostics diagnostics;
  // Messages about the stored config give the line numbers that `config view` shows.
  if (!state.stored_config.empty())
    append(clusters, config::read(state.stored_config, stored_source, diagnostics).clusters);
  diagnostics.raise();
  return clusters;
}

render::Inputs inputs_of(const node::State& state) {
  render::Inputs inputs;
  inputs.clusters = shared_clusters(state);
  inputs.begins_as_learner = state.began_as_learner;
  if (!state.layer) return inputs;
  for (const auto& source : state.layer->sources) {
    const auto documents = config::read_saved(source.yaml, "remembered " + source.name);
    auto& clusters = inputs.clusters;
    clusters.insert(source.name == node::former_source ? clusters.begin() : clusters.end(), documents.clusters.begin(),
                    documents.clusters.end());
    append(inputs.nodes, documents.nodes);
  }
  inputs.patches = state.layer->patches;
  inputs.allow_unknown_flags = state.layer->allow_unknown_flags;
  return inputs;
}

std::string storable_config(const std::vector<config::Cluster>& clusters) {
  return config::to_yaml({{flags::without_founding_flags(flags::flatten(clusters))}, {}});
}

void note_membership(node::State& state, const cluster::Survey& survey, etcd::Id member) {
  state.member_id = member;
  state.cluster_id = survey.cluster_id;
  state.peer_urls = survey.peer_urls(member);
  state.endpoints.clear();
  for (const auto& health : survey.members) {
    if (health.member.id != member)
      append(state.endpoints, health.status ? net::Urls{health.endpoint} : health.member.client_urls);
  }
}

void edit_sources(node::OwnLayer& layer, const std::function<void(const std::string&, config::Documents&)>& edit) {
  for (auto& source : layer.sources) {
    auto documents = config::read_saved(source.yaml, source.name);
    edit(source.name, documents);
    source.yaml = without_blanks(std::move(documents));
  }
  std::erase_if(layer.sources, [](const node::Source& source) { return source.yaml.empty(); });
}

void make_room(node::OwnLayer& layer, const UserConfig& user) {
  const auto now = user.inputs();
  edit_sources(layer, [&](const std::string& name, config::Documents& documents) {
    if (is_file_source(name) &&
        first_where(user.parts, [&](const UserConfig::Part& part) { return part.name == name; }) != nullptr)
      documents = {};
    if (name != command_line_source && name != node::adopted_source) return;
    for (auto& node : documents.nodes) {
      for (const auto* section : render::sections(now)) drop_overridden(node.etcd, *section);
    }
  });
  std::erase_if(layer.patches, [&](const manifest::Patch& old) {
    const auto is_namesake = [&](const manifest::Patch& patch) {
      return path::base_name(patch.path) == path::base_name(old.path);
    };
    return (!user.patches_dir.empty() && path::within(old.path, user.patches_dir)) ||
           first_where(user.patches, is_namesake) != nullptr;
  });
}

void remember(node::State& state, const UserConfig& user) {
  auto& layer = state.layer ? *state.layer : state.layer.emplace();
  layer.allow_unknown_flags = layer.allow_unknown_flags || user.allow_unknown_flags;
  // The ClusterConfigurations of one run are one layer, which is kept with the last file that had one.
  const UserConfig::Part* holder = nullptr;
  for (const auto& part : user.parts) {
    if (!part.documents.clusters.empty() && (part.name != command_line_source || holder == nullptr)) holder = &part;
  }
  for (const auto& part : user.parts) {
    config::Documents documents{{}, part.documents.nodes};
    if (&part == holder) documents.clusters = {flags::without_founding_flags(flags::flatten(user.inputs().clusters))};
    const node::Source source{part.name, without_blanks(std::move(documents))};
    std::erase(layer.sources, source);
    layer.sources.push_back(source);
  }
  for (const auto& patch : user.patches) {
    const auto below_dir = patch.path.substr(path::join(user.typed_patches_dir, "").size());
    layer.patches.push_back({path::join(user.patches_dir, below_dir), patch.content});
  }

  auto below = flags::flatten(shared_clusters(state));
  edit_sources(layer, [&](const std::string& name, config::Documents& documents) {
    if (name == node::former_source) return;
    for (auto& cluster : documents.clusters) {
      cluster = flags::subtract(cluster, below);
      config::set_backup(cluster.etcd, {});
      below = flags::flatten({below, cluster});
    }
  });
}

void warn_of_unstored_backup(const node::State& state, const UserConfig& user, Diagnostics& diagnostics) {
  const auto given = flags::flatten(user.inputs().clusters);
  if (config::has_backup(given.etcd) &&
      config::has_backup(flags::subtract(given, flags::flatten(shared_clusters(state))).etcd))
    diagnostics.warn({}, "etcd.local.backup counts only in the stored config; `etcdboot config upload` changes that");
}

void forget(node::OwnLayer& layer, const UserConfig::Forgotten& forgotten) {
  const auto& name = forgotten.name;
  const auto is_called = [&](const std::string& file) {
    return file == name || file == forgotten.path || path::base_name(file) == name;
  };
  bool found = std::erase_if(layer.patches, [&](const manifest::Patch& patch) {
                 return is_called(patch.path) || is_called(path::parent(patch.path)) ||
                        (patch.path.starts_with('/') && path::within(patch.path, forgotten.path));
               }) > 0;
  Strings known;
  edit_sources(layer, [&](const std::string& source, config::Documents& documents) {
    add_once(known, source);
    const auto drop = [&](config::LocalEtcd& etcd) {
      found = flags::forget_flag(etcd, config::bare_name(name)) || found;
      found = std::erase_if(etcd.envs, [&](const config::Env& env) { return env.name == name; }) > 0 || found;
      found =
          std::erase_if(etcd.volumes, [&](const config::Volume& volume) { return volume.name == name; }) > 0 || found;
      for (const auto& field : config::local_fields) {
        const bool is_named = name == field.path || name == text::cut(field.path, ".").before;
        if (is_named && std::exchange(etcd.*field.member, {})) found = true;
      }
    };
    for (auto& cluster : documents.clusters) drop(cluster.etcd);
    for (auto& node : documents.nodes) drop(node.etcd);
    if (is_called(source)) documents = {};
    found = found || is_called(source);
  });
  if (found) return;
  for (const auto& patch : layer.patches) known.push_back(patch.path);
  throw Error(Exit::invalid,
              "--forget " + text::quote(name) + ": this node remembers no file, patch or flag of that name",
              known.empty()
                  ? "this node remembers nothing of its own; `config upload` changes the stored config"
                  : "name one of " + text::join(known, ", ") + ", or a flag that `config explain` shows as remembered");
}

}  // namespace etcdboot::layers
