#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "phases/views/node.hpp"
#include "phases/views/shared.hpp"

/// What `status` has to say.
namespace etcdboot::phases {

/// What makes the cluster unhealthy. `last_words` are those of this node's etcd, if that is not running.
Findings find_problems(const NodeView& node, const cluster::Survey& survey, const std::string& last_words);
Finding describe_unfinished(const node::Journal& journal);
/// A warning if the nodes report more than one version of etcdboot.
Findings check_same_version(const cluster::Survey& survey, const SharedView& shared);
/// About this node. `is_own_cluster` is false if the user named the cluster by its endpoints.
Findings find_warnings(const NodeView& node, const cluster::Survey& survey, bool is_own_cluster);

}  // namespace etcdboot::phases
