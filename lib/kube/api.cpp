#include "lib/kube/api.hpp"

#include "lib/doc/json.hpp"
#include "lib/host/system.hpp"

namespace etcdboot::kube {
namespace {

bool is_exempt(const net::Url& server, std::string entry) {
  const auto ip = server.ip();
  if (const auto subnet = net::Subnet::parse(entry)) return ip && subnet->holds(*ip);
  const auto port = ":" + std::to_string(server.port);
  if (entry.ends_with(port)) entry.resize(entry.size() - port.size());
  if (ip) return entry == "*" || entry == ip->url_host();
  if (entry.starts_with("*.")) entry.erase(0, 1);
  const auto host = text::lower(server.host);
  return entry == "*" || host == entry || host.ends_with(entry.starts_with('.') ? entry : "." + entry);
}

}  // namespace

std::string choose_proxy(const net::Url& server, const std::string& https_proxy, const std::string& no_proxy) {
  const auto entries = text::list_items(text::lower(no_proxy));
  const bool exempt =
      std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) { return is_exempt(server, entry); });
  if (exempt || server.is_loopback() || https_proxy.empty()) return "";
  return text::has(https_proxy, "://") ? https_proxy : "http://" + https_proxy;
}

std::string proxy_for(const net::Url& server) {
  const auto either_case = [](const char* name) {
    const auto value = host::environment(name);
    return value.empty() ? host::environment(text::lower(name).c_str()) : value;
  };
  return choose_proxy(server, either_case("HTTPS_PROXY"), either_case("NO_PROXY"));
}

Api::Reply Api::get(const net::Network& network, const std::string& path) const {
  const net::Url named{server.scheme, server_name.empty() ? server.host : server_name, server.port};
  net::Request request{named.str() + prefix + path, timeout, {"accept: application/json"}};
  if (!server_name.empty()) {
    request.connect_to = server.host_port();
    request.headers.push_back("host: " + server.host_port());
  }
  request.proxy = proxy.empty() ? proxy_for(server) : proxy;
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
