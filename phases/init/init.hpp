#pragma once

#include "phases/engine/controls.hpp"
#include "phases/engine/phase_list.hpp"
#include "phases/init/plan.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

class Executor;

struct InitRequest {
  ConfigSources config;
  Controls controls;
  PhaseChoice phases;
};

struct InitReport {
  struct Address {
    std::string name;
    net::Urls endpoints;
    /// Where the cluster keeps its backups, or "".
    std::string backup_store;
  };

  /// The definition that the engine shows in place of installing it.
  std::optional<doc::Value> definition = {};
  std::optional<Address> member = {};
};

InitReport init(const World& world, const InitRequest& request);
/// Runs all phases, as part of a command that has its own executor.
InitReport init(Executor& executor, UserConfig user);

}  // namespace etcdboot::phases
