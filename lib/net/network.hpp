#pragma once

#include "lib/diag/permissions.hpp"
#include "lib/diag/wait.hpp"
#include "lib/net/transport.hpp"

namespace etcdboot::net {

class Login;

/// What it takes to speak to another program.
struct Network {
  Transport& transport;
  Clock& clock;
  const Permissions& permissions;
  /// Receives the reminders during long waits.
  Events& events;
  /// For an etcd that denies a call; or null.
  Login* login = nullptr;
};

}  // namespace etcdboot::net
