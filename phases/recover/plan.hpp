#pragma once

#include "phases/restore/plan.hpp"

/// A recovery is a restore from the node's own data, for a cluster that has lost its quorum for good.
namespace etcdboot::phases {

/// Renders this node as a sealed member that has no peers, with the config that it last ran with. `config_on_disk` is
/// the stored config as the member's database has it.
RestorePlan render_recovered(NodeView node, const UserConfig& user, const std::string& config_on_disk);
void add_recovery_steps(RestorePlan& plan, const NodeView& node);

Findings check_recoverable_without_wal(const NodeView& node, const Fact& database_has_keys);
/// Only a cluster that is known to have no majority may be recovered. `others` are the peer ports of all other members
/// that this node has heard of.
Findings check_quorum_is_lost(const cluster::Survey& survey, etcd::Id own, const std::vector<PeerView>& others);
/// The part of `check_quorum_is_lost` that can still be made once this node's etcd is stopped.
Findings check_no_other_cluster(etcd::Id cluster_id, const std::vector<PeerView>& others);
/// Checks that no former member serves a cluster with a new id, as it would after a restore or a recovery.
Findings check_no_successor(etcd::Id cluster_id, const std::vector<PeerView>& others);
Finding other_recovery(const net::Url& rival);
Findings check_keeps_data(const RestorePlan& plan, const member::Spec& old);

}  // namespace etcdboot::phases
