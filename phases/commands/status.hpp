#pragma once

#include "lib/diag/finding.hpp"
#include "phases/observe/cluster.hpp"

/// `status` and `member list`.
namespace etcdboot::phases {

struct StatusReport {
  /// It holds only members that some member has told of.
  cluster::Survey survey;
  Findings problems;
  Findings warnings;
};
StatusReport status(const World& world, const ClusterTarget& target, Duration timeout);

/// Throws if no member tells who the members are, and warns if no quorum confirms it.
cluster::Survey survey_members(const World& world, const NodeView& node, const ClusterTarget& target, Duration timeout);
etcd::MemberList list_members(const World& world, const ClusterTarget& target, Duration timeout);

}  // namespace etcdboot::phases
