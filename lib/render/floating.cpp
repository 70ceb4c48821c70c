#include "lib/render/floating.hpp"

namespace etcdboot::render {

FloatingAddresses::FloatingAddresses(const host::Facts& facts, const std::string& endpoint) : facts_(facts) {
  if (const auto url = net::parse_endpoint(endpoint, 6443)) endpoint_ = url->ip();
}

// The addresses that could replace `ip`: those on its interface, or in a subnet that holds it. `ip` comes first.
std::vector<net::Subnet> FloatingAddresses::beside(const net::Ip& ip) const {
  const auto is_its = [&](const net::Subnet& subnet) { return subnet.address == ip; };
  const auto* own = first_where(facts_.subnets, is_its);
  if (own == nullptr || !ip.is_routable()) return {};
  std::vector<net::Subnet> found{*own};
  for (const auto& [name, subnets] : facts_.interfaces) {
    const bool shares_interface = first_where(subnets, is_its) != nullptr;
    for (const auto& subnet : subnets) {
      if (subnet.address.is_v6() == ip.is_v6() && (shares_interface || subnet.holds(ip))) found.push_back(subnet);
    }
  }
  return found;
}

net::Ip FloatingAddresses::most_stable(const net::Ip& ip) const {
  // controlPlaneEndpoint is often a lone node's own address, so a host route is the surer sign.
  const auto signs = [&](const net::Subnet& subnet) {
    return std::pair(subnet.prefix == net::Subnet::only(subnet.address).prefix, subnet.address == endpoint_);
  };
  const auto candidates = beside(ip);
  const auto best = std::min_element(candidates.begin(), candidates.end(),
                                     [&](const net::Subnet& a, const net::Subnet& b) { return signs(a) < signs(b); });
  return best != candidates.end() ? best->address : ip;
}

const char* FloatingAddresses::reason(const net::Ip& ip) const {
  return ip == endpoint_ ? "it is the controlPlaneEndpoint" : "it is a host route beside a subnet address";
}

}  // namespace etcdboot::render
