#include "phases/apply/peers.hpp"

#include "lib/etcd/peer.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {

PeerReach await_peers(const World& world, const member::Spec& member, const net::Urls& peers, bool was_reached,
                      Duration limit) {
  PeerPort port(world, member, peers);
  port.longest_connection();
  PeerReach reach;
  for (const auto& own : etcd::ask_peers(world.network(), member.peer_urls(), credentials_of(world, member).peer, 1s)) {
    if (!own.fault.empty()) reach.fault = own.url.str() + ": " + own.fault;
  }
  // A member's stream lasts, and a handshake that fails does not. Behind NAT a node may not reach its own URL.
  const Duration lasting = reach.fault.empty() ? 50ms : 2s;
  reach.is_reached = poll_until(world.clock, world.events, "another member to connect to this node's peer port",
                                was_reached || !reach.fault.empty() ? limit : 3s,
                                [&] { return port.longest_connection() >= lasting; });
  return reach;
}

}  // namespace etcdboot::phases
