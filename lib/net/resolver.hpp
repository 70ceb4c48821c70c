#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/diag/fact.hpp"
#include "lib/net/url.hpp"

namespace etcdboot::net {

struct Resolved {
  std::vector<Ip> addresses;
  /// Why there are none.
  std::string fault = {};
  /// The resolver gave no answer, so the name may exist all the same.
  bool is_unknown = false;
};

/// What some hosts led to at one moment.
struct Names {
  std::map<std::string, Resolved> answers;

  /// An address stands for itself. A name that was not looked up is unknown.
  Resolved operator[](const std::string& host) const;
  /// Whether both lead to the same port of the same machine.
  Fact same_peer(const Url& a, const Url& b) const;
  /// Whether both lists name the same peers, as etcd judges it.
  Fact same_peers(const Urls& a, const Urls& b) const;
  /// Those of `urls` that are known to lead where one of `others` does.
  Urls leading_to(const Urls& urls, const Urls& others) const;
  /// Less each that is known to lead where an earlier one does.
  Urls distinct_peers(const Urls& urls) const;
};

struct SrvAnswer {
  Urls targets;
  /// Why the records are not known, or "". With no fault and no target, DNS says that there is no record.
  std::string fault = {};
};

/// The host's resolver, which is the one that etcd has. A look-up gives up after 2.5 s.
class Resolver {
 public:
  virtual ~Resolver() = default;

  /// Looks all these names up at once. None is an address, and none is repeated.
  virtual Names look_up(const Strings& names) = 0;
  /// The peers that etcd's `discovery-srv` and `discovery-srv-name` find.
  virtual SrvAnswer look_up_peers(const std::string& domain, const std::string& service_name) = 0;

  /// Looks up those of the hosts that are names.
  Names resolve(const Strings& hosts);
  Names resolve_hosts(const std::vector<Urls>& lists);
};

}  // namespace etcdboot::net
