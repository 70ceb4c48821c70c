#pragma once

#include "lib/node/upkeep.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// A pass's tasks for this member's database. It lives no longer than what it is given.
class DatabaseUpkeep {
 public:
  /// `survey` is confirmed, and lists the node's member.
  DatabaseUpkeep(const NodeView& node, const cluster::Survey& survey, node::DatabaseNote& note)
      : node_(node), survey_(survey), note_(note) {}

  /// Each executor's observer must be connected to the cluster.
  void compact(Executor& executor, const SharedView& shared);
  void defragment(Executor& executor);
  /// Notes how far the database has come, for the next pass to compare.
  void take_notes(Executor& executor);

 private:
  /// Nothing unless the member serves as a voter.
  std::optional<etcd::Client> own_client(Executor& executor) const;

  const NodeView& node_;
  const cluster::Survey& survey_;
  node::DatabaseNote& note_;
  std::uint64_t quota_ = 0;
  bool trusts_clock_ = false;
  bool has_compacted_ = false;
};

}  // namespace etcdboot::phases
