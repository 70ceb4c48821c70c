#pragma once

#include "lib/certs/order.hpp"
#include "phases/up/plan.hpp"

/// What becomes of the file that `up` gets on every node, at every boot. It may be older than the stored config.
namespace etcdboot::phases {

/// Throws an invalid-input Error if the config's documents name more than one node.
void require_one_node(const UserConfig& user);
/// `user` less what describes the founding, and less the files' ClusterConfiguration but for `certificatesDir`.
UserConfig node_part_of(UserConfig user);
/// The files' ClusterConfiguration, as etcd would store it.
std::string cluster_wide_part_of(UserConfig user);
/// The config for a member that is new to this host. A stored config wins, but the data stays where `up` looks.
UserConfig config_for_newcomer(UserConfig user, const UpView& view, Diagnostics& diagnostics);

/// The order that adds the hosts of `urls` to the node's certificates; nothing if it has them, or cannot issue any.
std::optional<certs::CertificateOrder> with_peer_names(const NodeView& node, const net::Urls& urls);

struct VolumePlan : Plan<OnlyStep> {
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
};
VolumePlan plan_volume(const UpView& view, const VolumeView& volume, const UserConfig& user);

}  // namespace etcdboot::phases
