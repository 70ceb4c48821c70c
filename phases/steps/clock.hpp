#pragma once

#include "phases/engine/checker.hpp"

/// Neither needs a quorum. A member that is silent stops nothing.
namespace etcdboot::phases {

/// Checks this host's clock against the other members', before it dates anything.
Findings check_own_clock(const Checker& checker, const NodeView& node);

/// Checks that no running member which takes the node's certificates refuses `next`.
Findings check_members_take(const Checker& checker, const NodeView& node, const pki::Bundle& next);

}  // namespace etcdboot::phases
