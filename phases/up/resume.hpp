#pragma once

#include "phases/engine/executor.hpp"
#include "phases/up/observe.hpp"

namespace etcdboot::phases {

/// Has the member whose data is here serve from this host, at the peer URL that the cluster lists. Each step is safe
/// to repeat, and none moves data. Returns the engine's preview of a volume's member, if there is one.
std::optional<doc::Value> resume_member(Executor& executor, UpObserver& observer, UpView view);
/// Whether the member runs as it should, so that resuming has nothing to do.
bool is_at_work(const UpView& view);

}  // namespace etcdboot::phases
