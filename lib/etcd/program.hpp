#pragma once

#include <string>

#include "lib/host/system.hpp"

namespace etcdboot::etcd {

/// The version that the etcd at this path reports, such as "3.5.16"; "" if it is missing, or reports none.
std::string version_of(host::System& system, const std::string& binary);
/// A function for `Facts::version_of` that runs each binary only once.
std::function<std::string(const std::string&)> cached_versions(host::System& system);

}  // namespace etcdboot::etcd
