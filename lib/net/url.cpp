#include "lib/net/url.hpp"

#include <variant>

namespace etcdboot::net {
namespace {

std::variant<Url, UrlFault> analyse_socket(const std::string& scheme, const std::string& path) {
  constexpr std::size_t longest = 107;  // The kernel's limit for a socket's path.
  if (path.size() > longest) return UrlFault{"has a path that is too long for a socket", "use up to 107 bytes"};
  if (path.ends_with('/') || path.find_first_of("?#%") != std::string::npos || !text::is_printable(path))
    return UrlFault{"does not name a file", "end it with the socket's name, and use none of ?, # and %"};
  return Url{scheme, path, 0};
}

std::variant<Url, UrlFault> analyse_url(std::string_view text) {
  const auto scheme = text::cut(text, "://");
  if (!scheme.found) return UrlFault{"has no scheme", "write https://" + text::printable(text.substr(0, 100))};
  Url url{text::lower(scheme.before), "", 0};
  if (!contains(Strings{"http", "https", "unix", "unixs"}, url.scheme)) {
    return UrlFault{"has a scheme that etcd does not speak", "use https or http"};
  }
  const auto& rest = scheme.after;
  if (url.is_unix() && rest.starts_with('/')) return analyse_socket(url.scheme, rest);
  if (rest.find_first_of("/?#@") != std::string::npos) {
    return UrlFault{"has more than a host and a port; etcd refuses any path, even /", "end the URL with its port"};
  }
  const auto colon = rest.rfind(':');
  if (colon == std::string::npos || rest.ends_with(']')) {
    return UrlFault{"has no port",
                    "add one: etcd's usual ports are 2379 for clients, 2380 for peers and 2381 for metrics"};
  }
  url.host = rest.substr(0, colon);
  const auto port = rest.substr(colon + 1);
  if (url.host.starts_with('[') && url.host.ends_with(']')) {
    url.host = url.host.substr(1, url.host.size() - 2);
    if (!url.ip() || !text::has(url.host, ":")) return UrlFault{"has no IPv6 address in its brackets", "correct it"};
  } else if (text::has(url.host, ":")) {
    const auto spelling = url.ip()          ? "[" + url.host + "]:" + port
                          : Ip::parse(rest) ? "[" + rest + "]:PORT"
                                            : "HOST:PORT";
    return UrlFault{"has more than one colon; an IPv6 address needs brackets",
                    "write " + url.scheme + "://" + spelling};
  } else if (url.host.empty()) {
    return UrlFault{"has no host", "write an address, {node.ip}, or 0.0.0.0 to listen on all addresses"};
  } else if (!url.ip() && !is_host_name(url.host)) {
    return UrlFault{"has a host that is neither an IP address nor a name", "correct it"};
  }
  const auto number = text::parse_unsigned(port);
  if (!number || *number == 0 || *number > 65535) return UrlFault{"has no valid port", "use one from 1 to 65535"};
  url.port = static_cast<std::uint16_t>(*number);
  return url;
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  auto result = analyse_url(text);
  if (auto* url = std::get_if<Url>(&result)) return std::move(*url);
  return std::nullopt;
}

std::optional<UrlFault> url_fault(std::string_view text) {
  auto result = analyse_url(text);
  if (auto* fault = std::get_if<UrlFault>(&result)) return std::move(*fault);
  return std::nullopt;
}

std::string Url::str() const { return scheme + "://" + host_port(); }

std::string Url::host_port() const {
  if (is_socket_path()) return host;
  return (text::has(host, ":") ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

bool Url::is_loopback() const { return host == "localhost" || (ip() && ip()->is_loopback()); }

bool Url::is_wildcard() const { return ip() && ip()->is_wildcard(); }

Url Url::dialable() const {
  if (!is_wildcard() && host != "localhost") return *this;
  return {scheme, Ip::loopback(text::has(host, ":") ? Family::v6 : Family::v4).str(), port};
}

bool Url::operator==(const Url& other) const {
  return port == other.port && scheme == other.scheme &&
         (is_socket_path() ? host == other.host : same_host(host, other.host));
}

Urls parse_urls(const Strings& items) {
  Urls urls;
  for (const auto& item : items) {
    if (auto url = Url::parse(item)) urls.push_back(std::move(*url));
  }
  return urls;
}

Urls parse_urls(std::string_view list) { return parse_urls(text::list_items(list)); }

Strings to_strings(const Urls& urls) {
  Strings items;
  for (const auto& url : urls) items.push_back(url.str());
  return items;
}

std::string comma_list(const Urls& urls) { return text::join(to_strings(urls), ","); }

bool same_urls(const Urls& a, const Urls& b) { return std::is_permutation(a.begin(), a.end(), b.begin(), b.end()); }

std::optional<Url> parse_endpoint(std::string_view text, std::uint16_t default_port) {
  if (const auto address = Ip::parse(text)) return Url{"https", address->str(), default_port};
  if (text.ends_with('/')) text.remove_suffix(1);
  const auto full = std::string(text::has(text, "://") ? "" : "https://").append(text);
  auto url = Url::parse(full);
  if (!url) url = Url::parse(full + ":" + std::to_string(default_port));
  return url && !url->is_unix() ? url : std::nullopt;
}

}  // namespace etcdboot::net
