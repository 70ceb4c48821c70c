#pragma once

#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

/// The cluster's lock, for a restart that is resumed, or began without it. Even a voter that seems to be down needs it:
/// the kubelet finishes starting a pod before it ends it, so the member may serve for a moment, and no other node may
/// count on that.
///
/// Null if it cannot be had, which must not keep the member down. Look at the member again after the wait. The caller
/// must not hold the lock already.
std::unique_ptr<cluster::Lock> lock_for_restart(Executor& executor, const member::Spec& member);

}  // namespace etcdboot::phases
