#pragma once

#include <map>

#include "lib/cluster/history.hpp"
#include "phases/views/backups.hpp"

/// Which snapshot `latest` means, in a store that may hold several histories.
namespace etcdboot::phases {

struct StoredHistory {
  backup::HistoryName name;
  /// Oldest first, and at least one.
  std::vector<backup::Snapshot> snapshots = {};
};
/// In the order of their newest snapshots, the oldest first.
std::vector<StoredHistory> by_history(const std::vector<backup::Snapshot>& snapshots);
/// By their names alone. `newest` is the date of the newest snapshot of `own`, or 0.
bool may_have_taken_over(const StoredHistory& other, const cluster::History& own, std::time_t newest);

/// What a snapshot says of itself. A name tells no parent and no CA.
struct OpenedSnapshot {
  cluster::History history = {};
  std::uint64_t revision = 0;
  /// Whether this host's CA has signed its config.
  Fact is_signed = {};
};

struct LatestRequest {
  /// The history that this node knows as its own; its cluster id is 0 if it knows none.
  cluster::History own = {};
  /// When the node last saw that with quorum, or 0.
  std::time_t seen_at = 0;
  /// False if it has been reset since.
  bool is_member = false;
  /// The start of a history's name, as the user has typed it; or "".
  std::string wanted = {};
  std::time_t now = 0;
  /// The snapshots that have been opened so far, by name.
  std::map<std::string, OpenedSnapshot> opened = {};
};
/// For a user who has named no history.
LatestRequest request_of(const NodeView& node, std::time_t now);

struct Latest {
  backup::Snapshot snapshot;
  /// What a user must agree to before it is restored, or "".
  std::string question = {};
  /// If true, nothing is chosen yet: the choice rests on what this snapshot says of itself. Open it, and ask again.
  bool must_be_opened = false;
  /// For an ancestor's snapshot: the last revision of the changes after it that this node's history has too.
  std::uint64_t last_shared = UINT64_MAX;
};
/// Throws a preflight Error, which lists the histories, if there is none to take or it cannot tell.
Latest choose_latest(const StoreView& store, const LatestRequest& request);

}  // namespace etcdboot::phases
