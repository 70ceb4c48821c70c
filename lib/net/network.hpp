#pragma once

#include "lib/diag/permissions.hpp"
#include "lib/net/transport.hpp"

namespace etcdboot::net {

/// What it takes to speak to another program.
struct Network {
  Transport& transport;
  Clock& clock;
  const Permissions& permissions;
};

}  // namespace etcdboot::net
