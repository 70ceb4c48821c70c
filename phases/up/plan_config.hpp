#pragma once

#include "lib/certs/order.hpp"
#include "phases/up/plan.hpp"

/// What becomes of the file that `up` gets on every node, at every boot. It may be older than the stored config.
namespace etcdboot::phases {

/// Throws an invalid-input Error if its documents name more than one node.
void require_one_node(const UserConfig& user);
/// `user` less what describes the founding, and less the files' ClusterConfiguration but for `certificatesDir`.
UserConfig node_part_of(UserConfig user);
/// For a member that is new to this host. Once a config is stored, that counts; but the data stays where `up` looks.
UserConfig config_for_newcomer(UserConfig user, const UpView& view, Diagnostics& diagnostics);

/// The order that adds the hosts of `urls` to the node's certificates; nothing if it has them, or cannot issue any.
std::optional<certs::CertificateOrder> with_peer_names(const NodeView& node, const net::Urls& urls);

/// The member whose data is on the volume, as it is to run here.
struct VolumePlan : Plan<OnlyStep> {
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
};
VolumePlan plan_volume(const UpView& view, const VolumeView& volume, const UserConfig& user);

}  // namespace etcdboot::phases
