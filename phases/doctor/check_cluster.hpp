#pragma once

#include "phases/doctor/observe.hpp"

/// What `doctor` finds in a cluster, and in which order it says all that it has found.
namespace etcdboot::phases {

/// Checks each member's release, and the speed of its disk.
Findings diagnose_members(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Metrics>& metrics);
/// Every learner is stale, given a confirmed list and that no join holds the cluster's lock.
Findings diagnose_learners(const cluster::Survey& survey);
Findings diagnose_clocks(const std::vector<PeerView>& peers);
Findings diagnose_hashes(const cluster::Survey& survey, const std::map<etcd::Id, etcd::Hash>& hashes);

/// Why a check could not be made, as when a member exits in the middle of it.
Findings describe_failed_check(const std::string& subject, const Error& error);

/// What `status` has found, less what `own` says better, and with commands. `listed` is this node's member in
/// the survey. It is null if the user named the cluster by its endpoints, as that member has then not been checked.
Findings beside_own_findings(Findings shared, const Findings& own, const NodeView& node, const cluster::Survey& survey,
                             const cluster::MemberHealth* listed);
inline bool is_same(const Finding& a, const Finding& b) { return a.id == b.id && a.subject == b.subject; }
/// Faults before warnings, and causes before their effects. Repeats are dropped.
Findings worst_first(const Findings& findings);

}  // namespace etcdboot::phases
