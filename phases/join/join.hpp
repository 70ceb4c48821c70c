#pragma once

#include "phases/engine/controls.hpp"
#include "phases/engine/phase_list.hpp"
#include "phases/join/method.hpp"
#include "phases/join/plan.hpp"

namespace etcdboot::phases {

class Executor;

struct JoinRequest {
  ConfigSources config;
  Controls controls;
  PhaseChoice phases;
  JoinSources cluster;
  bool is_control_plane = false;
  /// Whether to first remove a dead member that has this node's name or address.
  bool replaces = false;
  std::optional<SlotTakeover> takeover = {};
  /// From `up`: what counts as the stored config if the cluster has none.
  std::string stand_in_config = {};
};

struct JoinReport {
  struct Member {
    std::string name;
    etcd::Id id = 0;
    etcd::Id cluster_id = 0;
    net::Urls peer_urls;
    net::Urls client_urls;
  };

  /// The definition that the engine shows in place of installing it.
  std::optional<doc::Value> definition = {};
  std::optional<Member> member = {};
};

JoinReport join(const World& world, const JoinRequest& request);
/// Runs all phases, as part of a command that has its own executor, and has found the cluster.
JoinReport join(Executor& executor, const JoinRequest& request, const UserConfig& user, JoinMethod method);
JoinReport::Member describe_own_member(const World& world);

}  // namespace etcdboot::phases
