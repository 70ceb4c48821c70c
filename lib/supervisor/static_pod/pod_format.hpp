#pragma once

#include <memory>

#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// Members as static pod manifests.
std::unique_ptr<Format> make_pod_format();

}  // namespace etcdboot::supervisor
