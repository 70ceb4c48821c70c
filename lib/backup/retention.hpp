#pragma once

#include <vector>

#include "lib/backup/names.hpp"

/// Which snapshots count, and which may go. Every list is oldest first.
namespace etcdboot::backup {

/// Whether a clock that is wrong must have given this date. Such a snapshot would put off all others, and outlast them.
bool is_from_the_future(std::time_t time, std::time_t now);

/// Those of this history, less any from the future.
std::vector<Snapshot> of_history(std::vector<Snapshot> all, const HistoryName& history, std::time_t now);

/// Those to delete, now that `saved` is stored: of its own history's, all that are older than it and than the last
/// `keep`.
std::vector<Snapshot> surplus(const std::vector<Snapshot>& all, const Snapshot& saved, std::size_t keep);

}  // namespace etcdboot::backup
