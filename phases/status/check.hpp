#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "phases/views/cluster.hpp"
#include "phases/views/node.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// What to do about an unhealthy member; "" if the survey does not show why it is unhealthy.
std::string advice_for_known_cause(const cluster::MemberHealth& health, const cluster::Survey& survey);
/// What makes the cluster unhealthy. `exit_message` is that of this node's etcd, if it is not running.
Findings find_problems(const NodeView& node, const cluster::Survey& survey, const std::string& exit_message);
Finding describe_unfinished(const node::Journal& journal);
/// A warning if the nodes report more than one version of etcdboot.
Findings check_same_version(const cluster::Survey& survey, const SharedView& shared);
/// The warnings about this node. Its member is not looked for in a cluster that `target` names by its endpoints.
Findings find_warnings(const NodeView& node, const cluster::Survey& survey, const ClusterTarget& target);

}  // namespace etcdboot::phases
