#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/net/url.hpp"

/// What the kernel knows of this machine. Nothing here sends a packet.
namespace etcdboot::host {

/// All that rendering needs to know of a machine.
struct Facts {
  std::string name;
  std::vector<net::Subnet> subnets = {};
  /// The address on the interface of the default route, IPv4 before IPv6.
  std::optional<net::Ip> default_address = {};
  Strings mount_points = {};

  bool has(const net::Ip& ip) const;
};

Facts inspect();
bool is_root();
/// The value of an environment variable, or "".
std::string environment(const char* name);

/// The address that a connection to `target` would come from; nothing if there is no route.
std::optional<net::Ip> source_towards(const net::Ip& target);
/// Why `listener` cannot be bound now, or "".
std::string bind_fault(const net::Url& listener);

struct Inbound {
  net::Ip from;
  std::uint64_t socket = 0;

  bool operator==(const Inbound&) const = default;
};
/// The established connections to a local port.
std::vector<Inbound> inbound_connections(std::uint16_t port);

}  // namespace etcdboot::host
