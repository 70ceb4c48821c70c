#pragma once

#include "lib/host/system.hpp"

namespace etcdboot::render {

/// Tells a host's own addresses from those that move between hosts, as kube-vip's and keepalived's do.
class FloatingAddresses {
 public:
  /// `endpoint` is kubeadm's controlPlaneEndpoint, or "".
  FloatingAddresses(const host::Facts& facts, const std::string& endpoint);

  /// The address on `ip`'s interface or subnet that is least likely to float. On a tie it is `ip` itself.
  net::Ip most_stable(const net::Ip& ip) const;
  bool floats(const net::Ip& ip) const { return most_stable(ip) != ip; }
  /// Why `ip` is thought to float, for a message.
  const char* reason(const net::Ip& ip) const;

 private:
  std::vector<net::Subnet> beside(const net::Ip& ip) const;

  const host::Facts& facts_;
  std::optional<net::Ip> endpoint_;
};

}  // namespace etcdboot::render
