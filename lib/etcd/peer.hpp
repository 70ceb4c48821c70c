#pragma once

#include <string>
#include <vector>

#include "lib/etcd/types.hpp"
#include "lib/net/http.hpp"

namespace etcdboot::etcd {

/// What a peer port said over a fresh connection. It answers with or without quorum.
struct PeerAnswer {
  net::Url url;
  /// Why there is no answer, or "".
  std::string fault = {};
  /// Whether something listens there, but will not speak with this certificate or is not trusted.
  bool is_refusal = false;
  MemberList list = {};
};

/// Asks all at once, as a member with the peer certificate in `tls` would.
std::vector<PeerAnswer> ask_peers(const net::Urls& urls, const net::Tls& tls);

}  // namespace etcdboot::etcd
