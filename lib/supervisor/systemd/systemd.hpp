#pragma once

#include <memory>

#include "lib/host/files.hpp"
#include "lib/net/transport.hpp"
#include "lib/supervisor/kind.hpp"

namespace etcdboot::supervisor {

/// Runs the member as a systemd service, from a binary that is on the host.
std::unique_ptr<Kind> make_systemd(const host::Files& files, host::System& system, Clock& clock,
                                   net::Transport& transport, Events& events);

}  // namespace etcdboot::supervisor
