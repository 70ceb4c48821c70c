#pragma once

#include "phases/views/world.hpp"

/// kubeadm's ClusterConfiguration, as a control-plane node reads it from the API server.
namespace etcdboot::phases {

/// On a node that kubeadm made, adds kubeadm's config to the state, if the API server answers.
void read_kubeadm_config(const World& world, node::State& state);
/// Warns if kubeadm's config says something of etcd that neither its remembered copy nor the stored config says. Finds
/// nothing if the API server does not answer.
Findings check_kubeadm_config(const World& world, const node::State& state);

}  // namespace etcdboot::phases
