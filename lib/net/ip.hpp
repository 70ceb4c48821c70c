#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

struct sockaddr;

namespace etcdboot::net {

enum class Family { v4, v6 };

/// An IPv4 or IPv6 address. An IPv4-mapped IPv6 address is held as the IPv4 address.
class Ip {
 public:
  static std::optional<Ip> parse(std::string_view text);
  /// From 4 or 16 bytes in network order.
  static std::optional<Ip> from_bytes(std::string_view bytes);
  static std::optional<Ip> from_socket_address(const sockaddr* address);
  static Ip loopback(Family family);

  Family family() const { return v6_ ? Family::v6 : Family::v4; }
  bool is_v6() const { return v6_; }
  bool is_loopback() const;
  bool is_wildcard() const;
  /// Neither loopback, a wildcard, link-local nor multicast: other machines can use it.
  bool is_routable() const;

  std::string bytes() const;
  std::string str() const;
  /// As a URL spells it: in brackets if IPv6.
  std::string url_host() const;

  auto operator<=>(const Ip&) const = default;

 private:
  bool v6_ = false;
  std::array<std::uint8_t, 16> bytes_{};
};

/// An address with a prefix length.
struct Subnet {
  Ip address;
  unsigned prefix = 0;

  /// CIDR notation. A bare address stands for itself alone.
  static std::optional<Subnet> parse(std::string_view text);
  static Subnet only(const Ip& address);
  bool holds(const Ip& other) const;
};

/// Whether `name` is a host name: dot-separated labels of letters, digits, `-` and `_`.
bool is_host_name(std::string_view name);
/// Whether `name` is a host name or an IPv4 address. Kubernetes accepts either as a node's name.
bool is_node_name(std::string_view name);
/// Whether two hosts are spelled alike, or are the same address.
bool same_host(std::string_view a, std::string_view b);

}  // namespace etcdboot::net
