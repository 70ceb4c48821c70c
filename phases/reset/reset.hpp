#pragma once

#include "phases/reset/plan.hpp"
#include "phases/views/cluster.hpp"
#include "phases/views/user_config.hpp"

/// `member remove` and `reset`.
namespace etcdboot::phases {

struct RemoveRequest {
  ClusterTarget target;
  Controls controls;
  std::string name_or_id;
  bool revokes = false;
};
struct RemoveReport {
  Outcome outcome;
  etcd::Member member;
  /// Serial numbers.
  Strings revoked = {};
};
RemoveReport remove_member(const World& world, const RemoveRequest& request);

struct ResetRequest {
  ConfigSources config;
  ClusterTarget target;
  Controls controls;
  Clearing clearing;
  /// Leaves the member list alone.
  bool is_local = false;
};
struct ResetReport {
  Outcome outcome;
  Strings set_aside = {};
  Strings deleted = {};
};
ResetReport reset(const World& world, const ResetRequest& request);

}  // namespace etcdboot::phases
