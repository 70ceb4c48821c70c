#pragma once

#include <optional>
#include <string>

#include "lib/net/ip.hpp"

namespace etcdboot::host {

struct Route {
  /// The interface of the route's first hop; "" if the kernel names none.
  std::string interface;
  /// What `ip route` shows as `src`.
  std::optional<net::Ip> source = {};
};

/// The main table's default route with the lowest metric.
std::optional<Route> default_route(net::Family family);

}  // namespace etcdboot::host
