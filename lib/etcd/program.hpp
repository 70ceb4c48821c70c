#pragma once

#include <string>

#include "lib/host/system.hpp"

namespace etcdboot::etcd {

/// What the etcd at this path says that its version is, such as "3.5.16"; "" if it is missing, or says none.
std::string version_of(host::System& system, const std::string& binary);
/// The same for `Facts::version_of`: each binary is asked once.
std::function<std::string(const std::string&)> remembered_versions(host::System& system);

}  // namespace etcdboot::etcd
