#pragma once

#include "lib/config/types.hpp"
#include "lib/host/system.hpp"

/// Checks of the recipients in a file that the user has named. A stored config is not held to them, since it must stay
/// readable until it is replaced.
namespace etcdboot::backup {

/// Refuses each that is mistyped or cut short.
void check_recipients(const std::vector<config::Cluster>& clusters, Diagnostics& diagnostics);
/// Refuses each whose plugin is not on this host's PATH.
void check_plugins(const std::vector<config::Cluster>& clusters, host::System& system, Diagnostics& diagnostics);

}  // namespace etcdboot::backup
