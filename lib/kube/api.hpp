#pragma once

#include <string>

#include "lib/doc/value.hpp"
#include "lib/host/files.hpp"
#include "lib/net/network.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::kube {

/// An API server's address, with the credentials for it.
struct Api {
  net::Url server;
  net::Tls tls;
  std::string token = {};
  Duration timeout = 10s;
  /// What precedes each path, as behind a gateway; it has no final slash.
  std::string prefix = {};
  /// The name to check the server's certificate against, if that is not the URL's host.
  std::string server_name = {};
  /// If set, it overrides the proxy in the environment.
  std::string proxy = {};

  struct Reply {
    long status = 0;
    doc::Value json;
  };
  /// Throws TransportError, which names the server, if there is no answer.
  Reply get(const net::Network& network, const std::string& path) const;

  /// Uses the current context of a kubeconfig, or else its first cluster. A `token` overrides the user's token there.
  /// Throws an invalid-input Error that names `source`.
  static Api from_kubeconfig(const std::string& text, const std::string& source, const host::Files& files,
                             const std::string& token = "");
  /// As `from_kubeconfig`, for a kubeconfig that came over the network and so must not name a local file.
  static Api from_remote_kubeconfig(const std::string& text, const std::string& source, const std::string& token = "");
};

}  // namespace etcdboot::kube
