#pragma once

#include "phases/views/world.hpp"

/// kubeadm's ClusterConfiguration, as a control-plane node reads it from the API server.
namespace etcdboot::phases {

/// On a node that kubeadm made, adds it to the state, if the API server answers.
void read_kubeadm_config(const World& world, node::State& state);
/// Warns if it says something of etcd now that neither the remembered one nor the stored config over that says.
/// Nothing if the API server does not answer.
Findings check_kubeadm_config(const World& world, const node::State& state);

}  // namespace etcdboot::phases
