#pragma once

#include "lib/net/transport.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

/// Runs the member as a static pod. Only the kubelet starts and stops its container; the container runtime is asked
/// what has become of that, and pulls images.
std::unique_ptr<Supervisor> make_static_pod(const host::Files& files, host::System& system, Clock& clock,
                                            net::Transport& transport, Events& events);

}  // namespace etcdboot::supervisor
