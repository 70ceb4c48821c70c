#pragma once

#include "phases/restore/operation.hpp"

namespace etcdboot::phases {

/// The member's own database, with all that its WAL has committed, restored as a snapshot is. The member is stopped for
/// it, and says on its peer port that it recovers, so that of two nodes which do so at once only one goes on. `others`
/// is what their peer ports have just said.
std::unique_ptr<NewData> recovered_data(Executor& executor, const NodeView& node, const RestorePlan& plan,
                                        const std::vector<PeerView>& others);

}  // namespace etcdboot::phases
