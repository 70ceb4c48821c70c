#pragma once

#include <string>

#include "lib/doc/value.hpp"
#include "lib/host/files.hpp"
#include "lib/net/network.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::kube {

/// One way into an API server.
struct Api {
  net::Url server;
  net::Tls tls;
  std::string token = {};
  Duration timeout = 10s;

  struct Reply {
    long status = 0;
    doc::Value json;
  };
  /// Throws TransportError, which names the server, if there is no answer.
  Reply get(const net::Network& network, const std::string& path) const;

  /// The current context of a kubeconfig, or else its first cluster. Throws an invalid-input Error that names `source`.
  static Api from_kubeconfig(const std::string& text, const std::string& source, const host::Files& files);
};

/// For a kubeconfig that came over the network, which must not name a local file.
host::Files no_files();

/// The proxy for an https server, given HTTPS_PROXY and NO_PROXY, as kubeadm chooses it; "" for none.
std::string choose_proxy(const net::Url& server, const std::string& https_proxy, const std::string& no_proxy);
/// Likewise, from the environment.
std::string proxy_for(const net::Url& server);

}  // namespace etcdboot::kube
