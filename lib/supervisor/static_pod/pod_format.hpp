#pragma once

#include <functional>
#include <memory>

#include "lib/supervisor/format.hpp"

namespace etcdboot::supervisor {

/// Members as static pod manifests. `facts` is called only for one whose flags the kubelet must complete.
std::unique_ptr<Format> make_pod_format(std::function<host::Facts()> facts);

}  // namespace etcdboot::supervisor
