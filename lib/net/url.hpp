#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/net/ip.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::net {

/// A URL as etcd takes it: a scheme, a host and a port, and nothing else; or a socket's path, as in
/// `unix:///run/e.sock`.
struct Url {
  std::string scheme;
  std::string host;  ///< Without brackets; or the path.
  std::uint16_t port = 0;

  /// Nothing if etcd would refuse the text; `url_fault` says why.
  static std::optional<Url> parse(std::string_view text);

  std::string str() const;
  std::string host_port() const;
  std::optional<Ip> ip() const { return Ip::parse(host); }
  bool is_secure() const { return scheme == "https" || scheme == "unixs"; }
  bool is_unix() const { return scheme.starts_with("unix"); }
  bool is_socket_path() const { return is_unix() && host.starts_with('/'); }
  bool is_loopback() const;
  bool is_wildcard() const;
  /// Where a client on the same host reaches this listener: a wildcard becomes loopback.
  Url dialable() const;

  bool operator==(const Url& other) const;
};

using Urls = std::vector<Url>;

struct UrlFault {
  std::string reason;
  std::string fix;
};
std::optional<UrlFault> url_fault(std::string_view text);

/// The well-formed URLs among `items`, or of a comma-separated list.
Urls parse_urls(const Strings& items);
Urls parse_urls(std::string_view list);
Strings to_strings(const Urls& urls);
/// As etcd's flags take them.
std::string comma_list(const Urls& urls);
/// Whether both hold the same URLs, in any order.
bool same_urls(const Urls& a, const Urls& b);

/// An endpoint as people type it: `host`, `host:port` or a URL. The scheme defaults to https.
std::optional<Url> parse_endpoint(std::string_view text, std::uint16_t default_port);

}  // namespace etcdboot::net
