#pragma once

#include "phases/operations/refound.hpp"

namespace etcdboot::phases {

/// The member's own database, with all that its WAL has committed, restored as a snapshot is. The member is stopped for
/// it, and says on its peer port that it recovers, so that of two nodes which do so at once only one goes on. `others`
/// are their peer ports.
std::unique_ptr<NewData> recovered_data(Executor& executor, const NodeView& node, const RefoundPlan& plan,
                                        net::Urls others);

}  // namespace etcdboot::phases
