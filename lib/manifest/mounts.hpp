#pragma once

#include <string>
#include <vector>

#include "lib/flags/settings.hpp"

namespace etcdboot::manifest {

struct MountInputs {
  std::string certificates_dir;
  /// The `extraVolumes` of all layers, lowest first.
  std::vector<config::Volume> extra = {};
  /// The paths at which a patch mounts something.
  Strings patched = {};
  /// The host's own mount points.
  Strings host_mounts = {};
};

/// The volumes that give etcd every path that its flags name, and the extra ones.
std::vector<config::Volume> volumes_for(const flags::Settings& settings, const MountInputs& inputs,
                                        Diagnostics& diagnostics);

}  // namespace etcdboot::manifest
