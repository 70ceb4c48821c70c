#pragma once

#include "lib/host/files.hpp"

namespace etcdboot::host {

/// The folders at or above any of `paths` that /etc/fstab or a mount unit names, and that are not among `mount_points`.
Strings missing_mounts(const Files& files, const Strings& mount_points, const Strings& paths);

}  // namespace etcdboot::host
