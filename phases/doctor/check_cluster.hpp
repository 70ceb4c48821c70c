#pragma once

#include "phases/doctor/observe.hpp"

/// What `doctor` finds in a cluster, and in which order it says all that it has found.
namespace etcdboot::phases {

/// Each member's release, quota and disk.
Findings diagnose_members(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Metrics>& metrics);

/// `is_locked` is whether some command holds the cluster's lock, as a join does.
Findings diagnose_learners(const cluster::Survey& survey, bool is_locked);

Findings diagnose_clocks(const std::vector<PeerView>& peers);

Findings diagnose_hashes(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Hash>& hashes);

/// Why a check could not be made, as when a member ends in the middle of it.
Findings describe_failed_check(const std::string& subject, const Error& error);

/// What `status` has found, less what `own` says better, and with commands. `is_own_cluster` is false if the user named
/// the cluster by its endpoints; this node's member has then not been examined.
Findings beside_own_findings(Findings shared, const Findings& own, const NodeView& node, const cluster::Survey& survey,
                             bool is_own_cluster);

/// Faults before warnings, and causes before their effects. What is said twice stays once.
Findings worst_first(const Findings& findings);

}  // namespace etcdboot::phases
