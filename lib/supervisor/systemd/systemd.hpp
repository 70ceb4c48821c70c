#pragma once

#include "lib/net/transport.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

/// Runs the member as a systemd service, from a binary that is on the host.
std::unique_ptr<Supervisor> make_systemd(const host::Files& files, host::System& system, Clock& clock,
                                         net::Transport& transport, Events& events);

}  // namespace etcdboot::supervisor
