#pragma once

#include "phases/engine/controls.hpp"
#include "phases/restore/restore.hpp"

namespace etcdboot::phases {

struct RecoverRequest {
  ConfigSources config;
  Controls controls;
  std::string invite;
  Strings skipped_phases = {};
};

RestoreReport recover(const World& world, const RecoverRequest& request);

}  // namespace etcdboot::phases
