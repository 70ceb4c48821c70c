#pragma once

#include "lib/supervisor/kind.hpp"
#include "lib/supervisor/static_pod/node_agents.hpp"

/// Whether this host could run a static pod.
namespace etcdboot::supervisor {

/// The kubelet must run, and read the folder that etcdboot writes to.
Findings check_kubelet(NodeAgents& agents, Events& events, Patience patience);
/// No other manifest may have the member's pod name, data or peer port.
Findings check_no_second_pod(NodeAgents& agents, const member::Spec& member);
/// A member of another kind takes the data over, and a rollback can give it back only if the pod names its owner.
Findings check_owner_is_named(const host::Files& files, const member::Spec& pod);

}  // namespace etcdboot::supervisor
