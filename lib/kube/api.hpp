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
  /// What precedes each path, as behind a gateway; it has no final slash.
  std::string prefix = {};
  /// What the server's certificate is for, if not its host.
  std::string server_name = {};
  /// It takes the place of the environment's.
  std::string proxy = {};

  struct Reply {
    long status = 0;
    doc::Value json;
  };
  /// Throws TransportError, which names the server, if there is no answer.
  Reply get(const net::Network& network, const std::string& path) const;

  /// The current context of a kubeconfig, or else its first cluster. A `token` takes the place of its user's. Throws
  /// an invalid-input Error that names `source`.
  static Api from_kubeconfig(const std::string& text, const std::string& source, const host::Files& files,
                             const std::string& token = "");
  /// For one that came over the network, which must not name a local file.
  static Api from_remote_kubeconfig(const std::string& text, const std::string& source, const std::string& token = "");
};

}  // namespace etcdboot::kube
