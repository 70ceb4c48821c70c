#pragma once

#include <string>

#include "lib/cluster/survey.hpp"
#include "lib/layers/user_config.hpp"

/// What a node remembers of its config and its cluster, and how new input changes that.
namespace etcdboot::layers {

/// kubeadm's ClusterConfiguration and the stored one, low to high, where the state has them.
std::vector<config::Cluster> shared_clusters(const node::State& state);

/// The shared config, and over it the node's layer.
render::Inputs inputs_of(const node::State& state);

/// The documents as one, in the form in which etcd stores it.
std::string storable_config(const std::vector<config::Cluster>& clusters);

/// Notes in `state` that the node is this member, and where the others are.
void note_membership(node::State& state, const cluster::Survey& survey, etcd::Id member);

/// Makes room for what is given now: a file or patch replaces its earlier version, and a flag its earlier value from
/// the command line or from adoption.
void make_room(node::OwnLayer& layer, const UserConfig& user);

/// Adds the user's config to the layer, less what the shared config says already, so that later uploads take effect.
void remember(node::State& state, const UserConfig& user);

/// Warns if the user's config has backup settings that the stored config lacks, since no layer keeps them.
void warn_of_unstored_backup(const node::State& state, const UserConfig& user, Diagnostics& diagnostics);
/// Drops a file, a patch, a patches directory or a flag. Throws an invalid-input Error if nothing has that name.
void forget(node::OwnLayer& layer, const UserConfig::Forgotten& forgotten);

/// Changes each remembered document, and drops those that end up empty.
void edit_sources(node::OwnLayer& layer, const std::function<void(const std::string& name, config::Documents&)>& edit);

}  // namespace etcdboot::layers
