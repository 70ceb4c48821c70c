#pragma once

#include "lib/net/transport.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

/// Runs the member as a static pod. Only the kubelet starts and stops its container; the container runtime is asked
/// what has become of that, and pulls images.
std::unique_ptr<Supervisor> make_static_pod(const host::Files& files, host::System& system, Clock& clock,
                                            net::Transport& transport, Events& events);

/// For advice: what takes a manifest out of the kubelet's sight, and loses nothing.
std::string command_to_move_out(const std::string& manifest);

}  // namespace etcdboot::supervisor
