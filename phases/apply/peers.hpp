#pragma once

#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// A member also dials out, so it serves although no peer can connect to it; until one of those restarts.
struct PeerReach {
  /// Whether another member keeps a connection to the peer port.
  bool is_reached = false;
  /// Why the member's own peer URL takes no connection from this node, or "".
  std::string fault = {};
};
/// Waits for one of the `peers` to connect; for up to `limit`, or briefly if they did not before and the port works.
PeerReach await_peers(const World& world, const member::Spec& member, const net::Urls& peers, bool was_reached,
                      Duration limit);

}  // namespace etcdboot::phases
