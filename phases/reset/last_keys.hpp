#pragma once

#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

/// The node's CA keys, each with its CA, that a cluster which lives on needs, and no other member that serves is known
/// to have. A cluster that does not answer may live on, unless this node is its only member.
/// The keys in the folders that are `doomed`, which earlier resets have set aside, count too.
std::vector<pki::Pair> observe_last_keys(const Checker& checker, NodeView node, const Strings& doomed);

}  // namespace etcdboot::phases
