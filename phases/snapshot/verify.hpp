#pragma once

#include "phases/engine/executor.hpp"
#include "phases/views/snapshot.hpp"

namespace etcdboot::phases {

struct VerifyResult {
  /// The version of the etcd that has served the snapshot.
  std::string version;
  std::uint64_t keys = 0;
  /// The size of all keys and values.
  std::uint64_t bytes = 0;
};

/// Restores the snapshot in a scratch folder, starts `program` on it, and reads every key. That is a binary, or an
/// image for the supervisor's helper, which takes an executor that has the node. Throws unless all keys are served.
VerifyResult read_through_etcd(Executor& executor, const SnapshotView& snapshot, const std::string& program);

}  // namespace etcdboot::phases
