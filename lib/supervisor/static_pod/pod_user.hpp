#pragma once

#include "lib/node/user.hpp"
#include "lib/supervisor/static_pod/node_agents.hpp"

namespace etcdboot::supervisor {

/// The `runAsUser` and `runAsGroup` of the member's container, or else of its pod. Nothing if neither names a user.
std::optional<node::User> user_of(const member::Spec& member);
/// Gives that user, if there is one, the member's files. Only root can.
void grant_pod_access(NodeAgents& agents, const member::Spec& member);

}  // namespace etcdboot::supervisor
