#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/net/url.hpp"

/// Look-ups through the host's resolver, which is the one that a pod on the host network has.
namespace etcdboot::net {

struct Resolved {
  std::vector<Ip> addresses;
  /// Why there are none.
  std::string fault;

  bool meets(const Resolved& other) const {
    return std::find_first_of(addresses.begin(), addresses.end(), other.addresses.begin(), other.addresses.end()) !=
           addresses.end();
  }
};

/// Looks all hosts up at once, and gives up on them after 2.5 s. An address stands for itself.
std::map<std::string, Resolved> resolve_all(const Strings& hosts);
Resolved resolve(const std::string& host);

/// Whether both lists name the same peers, as etcd judges it: after resolving the names.
bool same_peers(const Urls& a, const Urls& b);

/// The peers that etcd's `discovery-srv` and `discovery-srv-name` find; none if there is no record or no answer.
Urls look_up_peers(const std::string& domain, const std::string& service_name);
/// The targets in a DNS reply. A malformed one has none.
Urls parse_srv_reply(std::string_view reply, const std::string& scheme);

}  // namespace etcdboot::net
