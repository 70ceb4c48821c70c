#pragma once

#include "lib/net/http.hpp"
#include "lib/pki/tls_server.hpp"

namespace etcdboot::cmd {

/// libcurl asks, and OpenSSL answers.
class RealTransport : public net::Transport {
 public:
  std::unique_ptr<net::HttpClient> client(const net::Tls& tls) override { return net::make_curl_client(tls); }
  std::unique_ptr<Background> serve(const net::Url& listener, const net::Tls& tls,
                                    const net::Response& reply) override {
    return pki::serve_tls(listener, tls, reply);
  }
};

}  // namespace etcdboot::cmd
