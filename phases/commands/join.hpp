#pragma once

#include "phases/commands/phase_list.hpp"
#include "phases/observe/join_method.hpp"

namespace etcdboot::phases {

struct JoinRequest {
  ConfigSources config;
  Controls controls;
  PhaseChoice phases;
  JoinSources cluster;
  bool is_control_plane = false;
  /// First removes a dead member of this node's name or address.
  bool replaces = false;
};

struct JoinReport {
  struct Member {
    std::string name;
    etcd::Id id = 0;
    etcd::Id cluster_id = 0;
    net::Urls peer_urls;
    net::Urls client_urls;
  };

  Outcome outcome;
  /// What a dry run would install.
  std::optional<doc::Value> definition = {};
  std::optional<Member> member = {};
};

std::vector<Phase> join_phases();
JoinReport join(const World& world, const JoinRequest& request);

}  // namespace etcdboot::phases
