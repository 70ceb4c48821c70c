#pragma once

#include "lib/net/open_clients.hpp"
#include "lib/pki/tls_server.hpp"

namespace etcdboot::cmd {

/// Sends requests with libcurl, and serves TLS with OpenSSL.
class RealTransport : public net::Transport {
 public:
  std::unique_ptr<net::HttpClient> client(const net::Tls& tls) override { return clients_.add(tls); }
  void close_idle_connections() override { clients_.close_idle_connections(); }
  std::unique_ptr<Background> serve(const net::Url& listener, const net::Tls& tls,
                                    const net::Response& reply) override {
    return pki::serve_tls(listener, tls, reply);
  }

 private:
  net::OpenClients clients_;
};

}  // namespace etcdboot::cmd
