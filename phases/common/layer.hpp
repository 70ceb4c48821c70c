#pragma once

#include <string>

#include "phases/common/given.hpp"

/// The node layer: what a node remembers of its own config, and how new input changes that.
namespace etcdboot::phases {

constexpr const char* stored_source = "stored config";
constexpr const char* kubeadm_source = "kubeadm-config";

/// kubeadm's ClusterConfiguration and the stored one, low to high, where the state has them.
std::vector<config::Cluster> shared_clusters(const node::State& state);

/// The shared config, and over it the node's layer.
render::Inputs inputs_of(const node::State& state);

/// Makes room for what is given now: a file or patch replaces its earlier self, and a flag its earlier value from the
/// command line or from adoption.
void make_room(node::OwnLayer& layer, const Given& given);

/// Adds what is given to the layer, less what the shared config says already, so that later uploads take effect.
void remember(node::State& state, const Given& given);

/// Drops a file, a patch, a patches directory or a flag. Throws an invalid-input Error if nothing has that name.
void forget(node::OwnLayer& layer, const std::string& name);

/// Changes each remembered document, and drops those that end up empty.
void edit_sources(node::OwnLayer& layer, const std::function<void(const std::string& name, config::Documents&)>& edit);

}  // namespace etcdboot::phases
