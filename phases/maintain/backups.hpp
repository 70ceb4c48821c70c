#pragma once

#include "phases/engine/executor.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// What a pass of `maintain` has seen, with a quorum.
struct BackupRound {
  etcd::Client& client;
  const cluster::Survey& survey;
  const SharedView& shared;
  const NodeView& node;
  const cluster::History& history;
  /// False while another copy of the data runs, whose snapshots may have the same names.
  bool may_prune = true;
};

/// Saves the cluster's one snapshot of this period and prunes, unless another node has or is at it. `note` gets the
/// newest that this node sees. `tell_others` runs after the upload and before the lock is free, since only a report
/// tells them of a folder that is this node's own.
void back_up_if_due(Executor& executor, const BackupRound& round, cluster::BackupNote& note,
                    const std::function<void()>& tell_others);

}  // namespace etcdboot::phases
