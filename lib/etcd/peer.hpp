#pragma once

#include <string>
#include <vector>

#include "lib/diag/fact.hpp"
#include "lib/etcd/types.hpp"
#include "lib/net/network.hpp"

namespace etcdboot::etcd {

/// What etcdboot says on a node's peer port while no etcd runs there.
struct Announcement {
  enum class Kind {
    none,
    empty,       ///< A founder without data, in the roll call.
    recovering,  ///< `recover` is at work for this member.
    yielding,    ///< It has given way to another node's.
    resuming,    ///< `up` has this member's volume, and waits to start it.
  };
  Kind kind = Kind::none;
  Id member = 0;

  net::Response to_reply() const;
};

/// What a peer port said over a fresh connection. It answers with or without quorum.
struct PeerAnswer {
  net::Url url;
  /// Why there is no answer from etcd, or "".
  std::string fault = {};
  /// Whether something listens there, but will not speak with this certificate or is not trusted.
  bool is_refusal = false;
  /// Whether it may be an etcd all the same: it refused, or took the connection and did not answer.
  bool is_hidden = false;
  Announcement announcement = {};
  MemberList list = {};
  /// The one that it showed, in PEM.
  std::string certificate = {};
  /// By how much its clock is at least ahead of this host's; negative if it is behind.
  Duration clock_ahead = {};
};

/// Asks as a member with the peer certificate in `tls` would.
PeerAnswer ask_peer(const net::Network& network, const net::Url& url, const net::Tls& tls, Duration limit = 3s);
/// Asks all at once.
std::vector<PeerAnswer> ask_peers(const net::Network& network, const net::Urls& urls, const net::Tls& tls,
                                  Duration limit = 3s);
/// Where the voters that the answers list serve clients; first those that have answered.
net::Urls client_urls_in(const std::vector<PeerAnswer>& answers);
/// Yes if the member there completes a linearizable read. etcd 3.4 has no such call, and none ever says no.
Fact is_in_quorum(const net::Network& network, const net::Url& url, const net::Tls& tls);

/// The revision of the member there, with or without quorum; nothing if it does not tell. It reads its whole database.
std::optional<std::uint64_t> revision_of_peer(const net::Network& network, const net::Url& url, const net::Tls& tls);

}  // namespace etcdboot::etcd
