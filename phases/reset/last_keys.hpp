#pragma once

#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

/// The node's CA keys, each with its CA, that a cluster which lives on needs, and no other member that serves is known
/// to have. A cluster that does not answer may live on, unless this node is its only member.
std::vector<pki::Pair> observe_last_keys(const Checker& checker, const NodeView& node);

}  // namespace etcdboot::phases
