#pragma once

#include "phases/maintain/database.hpp"
#include "phases/maintain/maintain.hpp"

namespace etcdboot::phases {

struct PassResult {
  MaintainReport report;
  /// It has a quota only if the pass has seen the cluster, to which the executor's observer is then connected.
  DatabaseLoad load = {};
};

/// Runs each task once. The caller holds the lock that keeps two passes apart.
PassResult run_pass(Executor& executor, const MaintainRequest& request);

}  // namespace etcdboot::phases
