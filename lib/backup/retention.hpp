#pragma once

#include <vector>

#include "lib/backup/names.hpp"

/// Which snapshots belong to a cluster, and which may be deleted. Every list is oldest first.
namespace etcdboot::backup {

/// Whether only a wrong clock can have given this date. A snapshot with such a date would postpone every backup, and
/// never be pruned.
bool is_from_the_future(std::time_t time, std::time_t now);

/// The snapshots of this history, except those dated in the future.
std::vector<Snapshot> of_history(std::vector<Snapshot> all, const HistoryName& history, std::time_t now);

/// The snapshots to delete once `saved` is stored: those of its history that are older than `saved`, and are not among
/// the newest `keep`.
std::vector<Snapshot> to_prune(const std::vector<Snapshot>& all, const Snapshot& saved, std::size_t keep);

}  // namespace etcdboot::backup
