#pragma once

#include "phases/engine/controls.hpp"
#include "phases/join/join.hpp"

namespace etcdboot::phases {

struct UpRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  Strings skipped_phases = {};
};

struct UpReport {
  /// "found", "join", "replace" or "resume"; or "wait" or "refuse", where the engine only warns of that.
  std::string action;
  std::string reason;
  /// The definition that the engine shows in place of installing it.
  std::optional<doc::Value> definition = {};
  std::optional<JoinReport::Member> member = {};
};

UpReport up(const World& world, const UpRequest& request);

}  // namespace etcdboot::phases
