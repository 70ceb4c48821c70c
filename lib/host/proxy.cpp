#include "lib/host/proxy.hpp"

#include "lib/host/system.hpp"

namespace etcdboot::host {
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

std::string choose_proxy(const net::Url& server, const std::string& proxy, const std::string& no_proxy) {
  const auto entries = text::list_items(text::lower(no_proxy));
  const bool exempt =
      std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) { return is_exempt(server, entry); });
  if (exempt || server.is_loopback() || proxy.empty()) return "";
  return text::has(proxy, "://") ? proxy : "http://" + proxy;
}

std::string proxy_for(const net::Url& server) {
  const auto either_case = [](const char* name) {
    const auto value = environment(name);
    return value.empty() ? environment(text::lower(name).c_str()) : value;
  };
  return choose_proxy(server, either_case(server.is_secure() ? "HTTPS_PROXY" : "HTTP_PROXY"), either_case("NO_PROXY"));
}

}  // namespace etcdboot::host
