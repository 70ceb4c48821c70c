#pragma once

#include "lib/supervisor/foreign/handover.hpp"
#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

supervisor::Handover handover_of(const World& world, const std::string& service);

/// Restarts the member under the other of its two units, under the journal, and goes back if it does not serve there.
/// With a `lock`, it first makes sure again that the others carry the cluster, and hands leadership over.
void swap_units(Executor& executor, const node::AdoptRecord& record, cluster::Lock* lock);
std::unique_ptr<Operation> resume(Executor& executor, const node::AdoptRecord& record);

}  // namespace etcdboot::phases
