#pragma once

#include "lib/net/transport.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

/// Runs each member as its definition says: as a static pod, or under systemd. Where no definition is given, the one
/// that is installed decides. Starting a member of the other kind first stops the installed one for good.
std::unique_ptr<Supervisor> make_either(const host::Files& files, host::System& system, Clock& clock,
                                        net::Transport& transport, Events& events);

}  // namespace etcdboot::supervisor
