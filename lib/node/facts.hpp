#pragma once

#include "lib/host/files.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::node {

/// What rendering needs to know of this host. A copy under `--rootfs` has neither the host's mounts nor its binaries.
host::Facts facts_of(const host::Files& files, host::System& system);
/// The mounts that these paths should lie in, and that are not there.
Strings missing_mounts(const host::Files& files, host::System& system, const Strings& paths);

}  // namespace etcdboot::node
