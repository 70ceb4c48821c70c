#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct DefragRequest {
  ClusterTarget target;
  Controls controls;
  bool compacts = false;
};

struct DefragReport {
  struct Member {
    std::string name;
    std::uint64_t bytes_before = 0;
    /// Nothing if it cannot be foreseen, since etcd does not tell how much of its database is history.
    std::optional<std::uint64_t> bytes_after = {};
  };

  std::vector<Member> members = {};
  bool has_cleared_alarm = false;
  /// Why the NOSPACE alarm stays, if it does.
  Findings problems = {};
};

DefragReport defrag(const World& world, const DefragRequest& request);

}  // namespace etcdboot::phases
