#pragma once

#include "lib/certs/order.hpp"
#include "lib/cluster/trust.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/host.hpp"
#include "phases/views/inventory.hpp"
#include "phases/views/snapshot.hpp"

/// Restore and recover: each founds a cluster of one on new data.
namespace etcdboot::phases {

struct RestorePlan : Plan<OnlyStep> {
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
  /// The newest record of trust that this host vouches for.
  cluster::Trust trust = {};
  /// The CA from the backup store, if it takes the place of the one on disk.
  pki::Pair authority = {};
  certs::TrialCertificates certificates = {};
  /// Nodes that may have been members, and must not start again as they are.
  Strings former_members = {};
  /// The peer URLs under which the new cluster lists its member.
  net::Urls peer_urls = {};
  /// What is known of the fork before the data is read.
  cluster::Fork fork = {};
  std::vector<cluster::Fork> replaced = {};
};

/// Renders this node as a sealed member that has no peers, for the snapshot's data.
/// `former_ca` is one that may have vouched for the snapshot's config, besides those that the node knows of.
RestorePlan render_restored(NodeView node, const UserConfig& user, const SnapshotView& snapshot,
                            const std::string& former_ca);
/// Renders the saved inputs into the plan, as a sealed member that has no peers.
void render_alone(RestorePlan& plan, SavedInputs saved, const host::Facts& facts);
/// Lists the member under its slot's name, which outlasts the machine, and gives its certificates that name. `listed`
/// are the URLs that this node's member had, and `named` all former members. Where DNS cannot tell which slot is this
/// node's, the certificates get the names of all, so that the other slots can reach it.
void keep_slot(RestorePlan& plan, const Inventory& inventory, const net::Urls& listed,
               const std::vector<etcd::Member>& named, const pki::Bundle& certificates);

/// The members that the snapshot, the old data or the state name, less this node's own.
std::vector<etcd::Member> old_members(std::vector<etcd::Member> named, const net::Urls& own_urls,
                                      const net::Names& names);
/// Where the members with these peer URLs may serve clients. etcd 3.5 does not store that, so they are also taken to
/// serve as `own` does.
net::Urls likely_client_urls(const std::vector<etcd::Member>& named, const net::Urls& peer_urls,
                             const member::Spec& own);
/// `answers` are from the peer ports of those in `named`, and `serving` are their client ports that answer.
Findings check_old_members(const NodeView& node, const std::vector<etcd::Member>& named,
                           const std::vector<etcd::PeerAnswer>& answers, const net::Urls& serving);
/// Completes the plan with its step, its findings and its question. `outage` is how long a restart keeps etcd down.
void add_restore_steps(RestorePlan& plan, const NodeView& node, const DataView& in_the_way,
                       const SnapshotView& snapshot, const std::string& outage);
/// Names what putting the new data in place does. `in_the_way` is what lies where that data is to be.
void add_swap_steps(RestorePlan& plan, const NodeView& node, const DataView& in_the_way);

}  // namespace etcdboot::phases
