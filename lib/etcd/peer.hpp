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
    yielding,    ///< `recover` has given way to a recovery on another node.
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
  /// Whether something listens there, but refuses our certificate or shows one that we do not trust.
  bool is_refusal = false;
  /// Whether an etcd may run there despite the fault: TLS failed, or the connection was accepted and got no answer.
  bool is_hidden = false;
  Announcement announcement = {};
  MemberList list = {};
  /// The certificate that the peer showed, in PEM.
  std::string certificate = {};
  /// The least by which the peer's clock is ahead of this host's; negative if it is behind.
  Duration clock_ahead = {};
};

/// Asks as a member with the peer certificate in `tls` would.
PeerAnswer ask_peer(const net::Network& network, const net::Url& url, const net::Tls& tls, Duration limit = 3s);
/// Asks all the URLs in parallel.
std::vector<PeerAnswer> ask_peers(const net::Network& network, const net::Urls& urls, const net::Tls& tls,
                                  Duration limit = 3s);

struct ClockReading {
  std::string host;
  /// As `PeerAnswer::clock_ahead`.
  Duration ahead;
};
/// The clocks of the peers that have answered. If none has, those of the client ports: a peer port also refuses a host
/// whose address has changed, and a client port does not.
std::vector<ClockReading> read_clocks(const net::Network& network, const std::vector<PeerAnswer>& answers,
                                      const net::Urls& client_urls, const net::Tls& client_tls);

/// The client URLs of the voters that the answers list. The voters that have answered come first.
net::Urls client_urls_in(const std::vector<PeerAnswer>& answers);
/// Yes if the member at `url` completes a linearizable read, and otherwise unknown: never no. etcd 3.4 has no such
/// call.
Fact is_in_quorum(const net::Network& network, const net::Url& url, const net::Tls& tls);
/// Known only from a member of etcd 3.5 or later that is in a quorum.
Fact is_downgrade_enabled(const net::Network& network, const net::Url& url, const net::Tls& tls);
/// A client port answers this too, unless it speaks gRPC alone. Empty if there is no answer.
DataVersions versions_at(const net::Network& network, const net::Url& url, const net::Tls& tls);

/// The revision of the member at `url`, with or without quorum; nothing if it does not tell. The member reads its whole
/// database to answer.
std::optional<std::uint64_t> revision_of_peer(const net::Network& network, const net::Url& url, const net::Tls& tls);

}  // namespace etcdboot::etcd
