#pragma once

#include "lib/cluster/trust.hpp"
#include "phases/checks/certificates.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/host.hpp"
#include "phases/views/inventory.hpp"
#include "phases/views/snapshot.hpp"

/// Restore and recover: each founds a cluster of one on new data.
namespace etcdboot::phases {

struct RestorePlan {
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
  /// The newest record that this host vouches for.
  cluster::Trust trust = {};
  Findings findings = {};
  Certificates certificates = {};
  /// Nodes that may have been members, and must not start again as they are.
  Strings former_members = {};
  /// Those under which the new cluster lists its member.
  net::Urls peer_urls = {};
  /// What is known of it before the data is read.
  cluster::Fork fork = {};
  std::vector<cluster::Fork> replaced = {};
  Decision decision = {};
};

/// Both render this node as a sealed member that has no peers. A recovery keeps the config that it last ran with.
/// `former_ca` is one that may have vouched for the snapshot's config, besides those that the node knows of.
RestorePlan render_restored(NodeView node, const UserConfig& user, const SnapshotView& snapshot,
                            const std::string& former_ca);
/// `config_on_disk` is the stored config as the member's database has it.
RestorePlan render_recovered(NodeView node, const UserConfig& user, const std::string& config_on_disk);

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
Decision decide_restore(const RestorePlan& plan, const NodeView& node, const DataView& in_the_way,
                        const SnapshotView& snapshot, const std::string& outage);

Findings check_recoverable_without_wal(const NodeView& node, const Fact& database_has_keys);
/// Only a cluster that is known to have no majority may be recovered. `others` are the peer ports of all other members
/// that this node has heard of.
Findings check_quorum_is_lost(const cluster::Survey& survey, etcd::Id own, const std::vector<PeerView>& others);
/// The parts of that which still hold once this node's etcd is stopped.
Findings check_no_other_cluster(etcd::Id cluster_id, const std::vector<PeerView>& others);
/// A restore or a recovery gives its cluster a new id.
Findings check_no_successor(etcd::Id cluster_id, const std::vector<PeerView>& others);
Finding other_recovery(const net::Url& rival);
Findings check_keeps_data(const RestorePlan& plan, const member::Spec& old);
Decision decide_recovery(const RestorePlan& plan, const NodeView& node);

}  // namespace etcdboot::phases
