#pragma once

#include "phases/engine/executor.hpp"
#include "phases/restore/plan.hpp"

namespace etcdboot::phases {

/// The source of the data for a new cluster of one. The object is destroyed before any etcd is started again.
class NewData {
 public:
  virtual ~NewData() = default;
  /// Whether the source is the member's own data, and not a snapshot.
  virtual bool is_recovery() const = 0;
  /// Fills the member's staging folder, and returns the snapshot that it was filled from.
  virtual SnapshotView stage() = 0;
  /// Throws if another cluster has shown up meanwhile. This is the last step whose failure is still undone.
  virtual void check_again() = 0;
};

/// Prepares new data beside the old, and swaps it in. Until the member may have been started on it, a failure puts the
/// old data, certificates and definition back.
void restore_member(Executor& executor, const NodeView& node, const RestorePlan& plan, std::unique_ptr<NewData> source);
std::unique_ptr<Operation> resume(Executor& executor, const node::RestoreRecord& record);

}  // namespace etcdboot::phases
