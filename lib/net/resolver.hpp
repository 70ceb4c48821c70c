#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/diag/fact.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::net {

struct Resolved {
  std::vector<Ip> addresses;
  /// Why there are no addresses.
  std::string fault = {};
  /// The resolver gave no answer, so the name may exist all the same.
  bool is_unknown = false;
};

/// The addresses that some host names resolved to at one moment.
struct Names {
  std::map<std::string, Resolved> answers;

  /// An IP address resolves to itself. A name that was not looked up is unknown.
  Resolved operator[](const std::string& host) const;
  /// Whether both URLs resolve to the same address and port.
  Fact same_peer(const Url& a, const Url& b) const;
  /// Whether both lists name the same peers, as etcd judges it.
  Fact same_peers(const Urls& a, const Urls& b) const;
  /// Those of `urls` that are known to resolve to the same peer as one of `others`.
  Urls matching_peers(const Urls& urls, const Urls& others) const;
  /// `urls`, without each that is known to resolve to the same peer as an earlier one.
  Urls distinct_peers(const Urls& urls) const;
};

struct SrvAnswer {
  Urls targets;
  /// Why the records are not known, or "". With no fault and no target, DNS says that there is no record.
  std::string fault = {};
};

/// The host's resolver, which etcd uses too. A look-up gives up after 2.5 s.
class Resolver {
 public:
  virtual ~Resolver() = default;

  /// Looks the names up in parallel. The list must hold no IP address and no repeat.
  virtual Names look_up(const Strings& names) = 0;
  /// The peers that etcd's `discovery-srv` and `discovery-srv-name` find.
  virtual SrvAnswer look_up_peers(const std::string& domain, const std::string& service_name) = 0;

  /// Looks up the hosts that are names, and skips the IP addresses.
  Names resolve(const Strings& hosts);
  Names resolve_hosts(const std::vector<Urls>& lists);
};

}  // namespace etcdboot::net
