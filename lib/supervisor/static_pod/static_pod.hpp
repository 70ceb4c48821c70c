#pragma once

#include <memory>

#include "lib/supervisor/kind.hpp"

namespace etcdboot::supervisor {

struct Pods;

/// Runs the member as a static pod. Only the kubelet starts and stops its container; the container runtime is asked
/// what has become of that, and pulls images.
std::unique_ptr<Kind> make_static_pod(Pods& pods);

}  // namespace etcdboot::supervisor
