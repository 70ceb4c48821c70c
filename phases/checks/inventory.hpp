#pragma once

#include "lib/diag/finding.hpp"
#include "lib/etcd/peer.hpp"
#include "lib/render/render.hpp"
#include "phases/views/inventory.hpp"

/// What the inventory, and the answers from its peer ports, say of the cluster.
namespace etcdboot::phases {

/// Every look-up had an answer, if only that the name does not exist.
Findings check_inventory(const Inventory& inventory);
/// No two of the answers are from different clusters.
Findings check_one_cluster(const std::vector<etcd::PeerAnswer>& answers);
/// The cluster id in the first answer that came from an etcd, or 0.
etcd::Id cluster_in(const std::vector<etcd::PeerAnswer>& answers);
/// Each peer that is not an etcd and does not say "empty", with its fault.
std::string silent_peers(const std::vector<etcd::PeerAnswer>& answers);
/// No peer has turned this node's certificate away, or shown one from another CA.
Findings check_same_ca(const std::vector<etcd::PeerAnswer>& answers);
Finding no_member_answers(const Inventory& inventory, const std::vector<etcd::PeerAnswer>& answers);

/// Gives `user` the address, or else the name, of this host's slot, where it has none and `draft` has another.
/// False if there is nothing to give.
bool take_from_slot(UserConfig& user, const Inventory& inventory, const render::Plan& draft, const host::Facts& facts);

}  // namespace etcdboot::phases
