#pragma once

#include "phases/restore/operation.hpp"

namespace etcdboot::phases {

/// A member under systemd needs the tool on its host. What an image holds shows only when it is run.
Findings check_restore_tool(const World& world, const render::Plan& plan);

/// Data from a snapshot, made by etcd's own restore tool. `check_again` is called just before the swap.
std::unique_ptr<NewData> restored_data(Executor& executor, const SnapshotView& snapshot, const RestorePlan& plan,
                                       std::function<void()> check_again);

/// Fills the staging folder of the plan's member by that tool, and leaves the revision as it is.
void stage_as_it_is(Executor& executor, const SnapshotView& snapshot, const render::Plan& plan);

}  // namespace etcdboot::phases
