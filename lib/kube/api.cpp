#include "lib/kube/api.hpp"

#include "lib/doc/json.hpp"
#include "lib/host/proxy.hpp"

namespace etcdboot::kube {

Api::Reply Api::get(const net::Network& network, const std::string& path) const {
  const net::Url named{server.scheme, server_name.empty() ? server.host : server_name, server.port};
  net::Request request{named.str() + prefix + path, timeout, {"accept: application/json"}};
  if (!server_name.empty()) {
    request.connect_to = server.host_port();
    request.headers.push_back("host: " + server.host_port());
  }
  request.proxy = proxy.empty() ? host::proxy_for(server) : proxy;
  request.connect_timeout = std::min<Duration>(timeout, 5s);
  if (!token.empty() && tls.verify) request.headers.push_back("authorization: Bearer " + token);
  try {
    const auto response = network.transport.client(tls)->send(request);
    return {response.status, doc::parse_json(response.body).value_or(doc::Value())};
  } catch (const net::TransportError& error) {
    const auto* route = request.proxy.empty() ? "" : proxy.empty() ? " through HTTPS_PROXY" : " through its proxy-url";
    throw net::TransportError(error.kind(),
                              "cannot reach the API server at " + server.str() + route + ": " + error.what());
  }
}

}  // namespace etcdboot::kube
