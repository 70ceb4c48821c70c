#pragma once

#include "cmd/streams.hpp"
#include "lib/diag/clock.hpp"
#include "lib/host/disk.hpp"
#include "lib/host/system.hpp"
#include "lib/net/resolver.hpp"
#include "lib/net/transport.hpp"

namespace etcdboot::cmd {

/// What the program runs on. `main` passes the real machine, and the simulator its own.
struct Platform {
  host::Disk& disk;
  host::System& system;
  Clock& clock;
  net::Resolver& resolver;
  net::Transport& transport;
  Streams& streams;
};

/// One whole run of the program; `arguments` lack its name. An Error is printed, and gives the exit status.
Exit run(const Strings& arguments, const Platform& platform);

}  // namespace etcdboot::cmd
