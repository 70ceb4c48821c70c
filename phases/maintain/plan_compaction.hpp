#pragma once

#include "lib/etcd/types.hpp"
#include "lib/node/upkeep.hpp"

/// How much history a pass drops. docs/unattended.md has the rules.
namespace etcdboot::phases {

struct HistoryView {
  etcd::Status status = {};
  /// 0 if the member has none.
  std::uint64_t quota = 0;
  bool is_full = false;
  node::DatabaseNote note = {};
  /// Nothing if this host's clock disagrees with the other members'.
  std::optional<std::time_t> now = {};
  /// Whether some member's flags say how long history is kept.
  bool has_retention = false;
  /// The revision at which a Kubernetes API server last compacted, or 0.
  std::uint64_t api_server_compacted_at = 0;
  /// The last revision that is in the backup store, if changes are saved there. The next segment needs it.
  std::uint64_t saved = UINT64_MAX;
};

struct Compaction {
  /// The history before this revision is to go; 0 if none is.
  std::uint64_t revision = 0;
  std::string reason = {};
};

Compaction plan_compaction(const HistoryView& view);

/// Notes where the cluster is now, and forgets what no later pass needs.
void add_mark(node::DatabaseNote& note, std::uint64_t revision, std::time_t now);

}  // namespace etcdboot::phases
