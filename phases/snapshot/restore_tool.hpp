#pragma once

#include "lib/render/render.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/snapshot.hpp"

namespace etcdboot::phases {

/// A member that runs a binary of its host needs the tool there too. What an image holds shows only when it is run.
Findings check_restore_tool(const World& world, const render::Plan& plan);

/// A revision far above the old cluster's makes each watcher start anew.
enum class Revision { keep, bump };
/// Has etcd's own restore tool fill the staging folder of the plan's member, as a cluster of one at `peer_urls`.
void stage_snapshot(const Executor& executor, const SnapshotView& snapshot, const render::Plan& plan,
                    net::Urls peer_urls, Revision revision);

}  // namespace etcdboot::phases
