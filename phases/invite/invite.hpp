#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct InviteRequest {
  ConfigSources config;
  ClusterTarget target;
  Controls controls;
  std::string name;
  /// The new node's addresses; there is at least one.
  Strings addresses;
  std::string file;
  /// How long the invite lasts; nothing for one that holds the node's keys itself.
  std::optional<Duration> life;
  /// If set, this takes the invite in place of the file.
  std::function<void(std::string_view)> stream = {};
};

struct InviteReport {
  std::string name;
  Strings addresses;
  net::Urls endpoints;
  std::time_t expires = 0;
};

InviteReport invite(const World& world, const InviteRequest& request);

}  // namespace etcdboot::phases
