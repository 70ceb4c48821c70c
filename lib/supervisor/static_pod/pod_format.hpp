#pragma once

#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// Members as static pod manifests.
const Format& pod_format();

}  // namespace etcdboot::supervisor
