#pragma once

#include "phases/operations/refound.hpp"

namespace etcdboot::phases {

/// A copy of the member's own data, less all other members; with a damaged WAL, of its database alone. The member is
/// stopped for it, and says on its peer port that it recovers, so that of two nodes which do so at once only one goes
/// on. `others` are their peer ports.
std::unique_ptr<NewData> recovered_data(Executor& executor, const NodeView& node, const render::Plan& plan,
                                        net::Urls others);

}  // namespace etcdboot::phases
