#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "lib/net/transport.hpp"

namespace etcdboot::net {

/// Makes libcurl's clients, and keeps track of those that are still in use. Any thread may call it.
class OpenClients {
 public:
  std::unique_ptr<HttpClient> add(const Tls& tls);
  /// Closes the connections of each client that is not in a request. Its next request connects again.
  void close_idle_connections();

 private:
  struct Slot;
  class Client;

  std::mutex mutex_;
  std::vector<std::weak_ptr<Slot>> slots_;
};

}  // namespace etcdboot::net
