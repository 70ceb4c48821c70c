#pragma once

#include "phases/engine/controls.hpp"
#include "phases/rollout/check.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// What is known of a member beyond its health; 0 for what is not known.
struct MemberUpkeep {
  ConfigState config = ConfigState::unknown;
  TrustState trust = TrustState::unknown;
  std::uint64_t quota = 0;
  std::time_t certificates_expire = 0;
  /// The version of etcdboot on the member's node, or "".
  std::string version = {};
};

struct StatusReport {
  /// The survey holds only members that a running member has listed.
  cluster::Survey survey;
  Findings problems;
  Findings warnings;
  std::map<etcd::Id, MemberUpkeep> upkeep = {};
  std::optional<backup::Settings> backup = {};
  /// The date of the newest backup, as the nodes report it; 0 if none does.
  std::time_t newest_backup = 0;
  /// Whether that is only what the nodes report, as the store cannot be read from here.
  bool is_backup_hearsay = false;
  std::time_t now = 0;
  /// The members that have the CA key.
  Strings key_holders = {};
};

StatusReport status(const World& world, const ClusterTarget& target, const Controls& controls);
/// Throws if no member tells who the members are, and warns if no quorum confirms it.
cluster::Survey survey_members(const World& world, const NodeView& node, const ClusterTarget& target, Duration timeout);
etcd::MemberList list_members(const World& world, const ClusterTarget& target, Duration timeout);

}  // namespace etcdboot::phases
