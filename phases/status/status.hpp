#pragma once

#include "phases/rollout/check.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/views/cluster.hpp"

/// `status` and `member list`.
namespace etcdboot::phases {

/// What is known of a member beyond its health; 0 for what is not.
struct MemberUpkeep {
  ConfigState config = ConfigState::unknown;
  TrustState trust = TrustState::unknown;
  std::uint64_t quota = 0;
  std::time_t certificates_expire = 0;
  /// Of its node's etcdboot, or "".
  std::string version = {};
};

struct StatusReport {
  /// It holds only members that some member has told of.
  cluster::Survey survey;
  Findings problems;
  Findings warnings;
  std::map<etcd::Id, MemberUpkeep> upkeep = {};
  std::optional<backup::Settings> backup = {};
  /// As the nodes report it; 0 if none does.
  std::time_t newest_backup = 0;
  std::time_t now = 0;
};

StatusReport status(const World& world, const ClusterTarget& target, Duration timeout);

/// Throws if no member tells who the members are, and warns if no quorum confirms it.
cluster::Survey survey_members(const World& world, const NodeView& node, const ClusterTarget& target, Duration timeout);
etcd::MemberList list_members(const World& world, const ClusterTarget& target, Duration timeout);

}  // namespace etcdboot::phases
