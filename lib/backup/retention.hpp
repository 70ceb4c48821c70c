#pragma once

#include <functional>

#include "lib/backup/names.hpp"
#include "lib/backup/settings.hpp"

/// Which snapshots belong to a cluster, and which may be deleted. Every list is oldest first.
namespace etcdboot::backup {

/// Whether only a wrong clock can have given this date. A snapshot with such a date would postpone every backup, and
/// never be pruned.
bool is_from_the_future(std::time_t time, std::time_t now);

/// The snapshots of this history, except those dated in the future.
std::vector<Snapshot> of_history(std::vector<Snapshot> all, const HistoryName& history, std::time_t now);

/// The snapshots of one history that retention does not keep. Those that fail `is_sound` count too, but push no sound
/// one out. It asks about as few as it can.
std::vector<Snapshot> to_prune(const std::vector<Snapshot>& own, const Retention& keep,
                               const std::function<bool(const Snapshot&)>& is_sound);

/// The date before which no segment is kept: that of the oldest of the last `keep` sound snapshots, or of the first
/// that is over 35 days old. 0 if none is sound.
std::time_t start_of_changes(const std::vector<Snapshot>& own, const Retention& keep, std::time_t now,
                             const std::function<bool(const Snapshot&)>& is_sound);

}  // namespace etcdboot::backup
