#pragma once

#include "phases/operations/refound.hpp"

namespace etcdboot::phases {

/// Data from a snapshot, made by etcd's own restore tool. `check_again` is called just before the swap.
std::unique_ptr<NewData> restored_data(Executor& executor, const SnapshotView& snapshot, const render::Plan& plan,
                                       std::function<void()> check_again);

}  // namespace etcdboot::phases
