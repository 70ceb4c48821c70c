#pragma once

#include "phases/trust/record.hpp"

/// All that the record of trust and the other nodes' requests ask of this node, short of a restart.
namespace etcdboot::phases {

/// What a command has seen. `keep_trust` keeps `node` and `shared` up to date.
struct TrustRound {
  etcd::Client& client;
  const cluster::Survey& survey;
  NodeView& node;
  SharedView& shared;
};

/// Takes the record and any answer up, and asks for the certificates that this node cannot sign. With the CA key it
/// also moves a rotation on once its gate opens, and answers the others. Returns what has gone wrong.
Findings keep_trust(Executor& executor, const TrustRound& round);
/// Does `keep_trust` at the end of a command that a person runs on a member, and replaces a rejected record in etcd
/// with this node's copy. It only warns, and does nothing without a quorum. Returns whether it ran a step.
bool keep_trust_by_hand(Executor& executor);

/// Fresh handshakes with every member, with the certificates that this node would have under `next`.
Findings try_next_stage(const World& world, const TrustBasis& basis, const cluster::Trust& next);

}  // namespace etcdboot::phases
