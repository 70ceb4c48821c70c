#pragma once

#include <string_view>

#include "lib/net/ip.hpp"

namespace etcdboot::net {

/// Whether Kubernetes and etcd take this as a node's name: a host name, or an IPv4 address.
inline bool is_node_name(std::string_view name) {
  const auto address = Ip::parse(name);
  return is_host_name(name) || (address && address->str() == name && !address->is_v6());
}

}  // namespace etcdboot::net
