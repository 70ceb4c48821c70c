#pragma once

#include "phases/engine/executor.hpp"
#include "phases/up/observe.hpp"

namespace etcdboot::phases {

/// Has the member whose data is here serve from this host, at the peer URL that the cluster lists. Each step is safe
/// to repeat, and none moves data. A dry run gets the definition that a volume's member would be given.
std::optional<doc::Value> resume_member(Executor& executor, UpObserver& observer, UpView view);
/// Whether that has nothing to do.
bool is_at_work(const UpView& view);

}  // namespace etcdboot::phases
