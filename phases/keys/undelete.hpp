#pragma once

#include "phases/keys/plan.hpp"
#include "phases/keys/source.hpp"

namespace etcdboot::phases {

struct KeyRestoreReport {
  backup::Moment moment;
  std::string origin;
  KeyCounts counts;
};

/// Each put is guarded by the key's revision, so it needs no lock and no journal, and a rerun finishes it.
KeyRestoreReport restore_keys(const World& world, const KeysRequest& request, bool overwrites);

}  // namespace etcdboot::phases
