#pragma once

#include <memory>

#include "lib/net/transport.hpp"
#include "lib/supervisor/api_server_hold.hpp"
#include "lib/supervisor/image_tools.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

/// All that starts and stops programs on this host, wired together for one command.
class Services {
  std::unique_ptr<Pods> pods_;

 public:
  Services(const host::Files& files, host::System& system, Clock& clock, net::Transport& transport, Events& events);
  ~Services();

  Supervisor supervisor;
  ApiServerHold api_server;
  ImageTools image_tools;
};

}  // namespace etcdboot::supervisor
