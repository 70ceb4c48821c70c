#pragma once

#include "lib/node/upkeep.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// How full a pass has found this member's database.
struct DatabaseLoad {
  net::Url endpoint = {};
  /// 0 if the member has none, or was not seen. There is then nothing to watch.
  std::uint64_t quota = 0;
  std::uint64_t in_use = 0;
  std::size_t alarms = 0;
  /// Whether it has changed so much since the pass before that the timer's next pass may come too late.
  bool is_heavy = false;
};

/// Watches the database for a short while. True as soon as it has grown by a good part of its quota, or an alarm has
/// come or gone.
bool await_more_load(Executor& executor, DatabaseLoad load);

/// A pass's tasks for this member's database. It lives no longer than what it is given.
class DatabaseUpkeep {
 public:
  /// `survey` is confirmed, and lists the node's member.
  DatabaseUpkeep(const NodeView& node, const cluster::Survey& survey, node::DatabaseNote& note)
      : node_(node), survey_(survey), note_(note) {}

  /// Each executor's observer must be connected to the cluster. No compaction goes beyond the revision `saved`.
  void compact(Executor& executor, const SharedView& shared, std::uint64_t saved);
  void defragment(Executor& executor);
  /// Notes how far the database has come, for the next pass to compare.
  void take_notes(Executor& executor);
  const DatabaseLoad& load() const { return load_; }

 private:
  /// Nothing unless the member serves as a voter.
  std::optional<etcd::Client> own_client(Executor& executor) const;

  const NodeView& node_;
  const cluster::Survey& survey_;
  node::DatabaseNote& note_;
  DatabaseLoad load_;
  bool trusts_clock_ = false;
  bool has_compacted_ = false;
};

}  // namespace etcdboot::phases
