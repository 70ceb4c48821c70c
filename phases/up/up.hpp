#pragma once

#include "phases/join/join.hpp"

namespace etcdboot::phases {

struct UpRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
};

struct UpReport {
  Outcome outcome;
  /// "found", "join", "replace" or "resume"; in a dry run also "wait" or "refuse".
  std::string action;
  std::string reason;
  /// What a dry run would install.
  std::optional<doc::Value> definition = {};
  std::optional<JoinReport::Member> member = {};
};

UpReport up(const World& world, const UpRequest& request);

}  // namespace etcdboot::phases
