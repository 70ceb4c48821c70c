#include "lib/backup/retention.hpp"

#include <array>
#include <set>

namespace etcdboot::backup {
namespace {

using SnapshotTest = std::function<bool(const Snapshot&)>;

// The snapshot itself, and its day, week and month in UTC. A week begins on Monday, and 1970 began on a Thursday.
std::array<std::string, 4> periods_of(const Snapshot& snapshot) {
  const auto stamp = text::time_stamp(snapshot.time);
  return {snapshot.name(), stamp.substr(0, 8), std::to_string((snapshot.time / (24h / 1s) + 3) / 7),
          stamp.substr(0, 6)};
}

std::set<std::string> kept(const std::vector<Snapshot>& own, const Retention& keep, const SnapshotTest& counts) {
  std::set<std::string> names;
  std::array left{keep.last, keep.daily, keep.weekly, keep.monthly};
  std::array<std::string, 4> filled;
  auto extras_left = keep.last;
  for (auto each = own.rbegin(); each != own.rend(); ++each) {
    // Were these counted with the others, an hour of gaps could push a week of snapshots out.
    if (each->is_extra) {
      if (left.front() == 0 || extras_left == 0 || !counts(*each)) continue;
      --extras_left;
      names.insert(each->name());
      continue;
    }
    const auto periods = periods_of(*each);
    for (std::size_t rule = 0; rule < left.size(); ++rule) {
      if (left.at(rule) == 0 || filled.at(rule) == periods.at(rule) || !counts(*each)) continue;
      --left.at(rule);
      filled.at(rule) = periods.at(rule);
      names.insert(each->name());
    }
  }
  return names;
}

}  // namespace

bool is_from_the_future(std::time_t time, std::time_t now) { return time > now + 10min / 1s; }

std::vector<Snapshot> of_history(std::vector<Snapshot> all, const HistoryName& history, std::time_t now) {
  std::erase_if(all,
                [&](const Snapshot& each) { return each.history != history || is_from_the_future(each.time, now); });
  return all;
}

std::vector<Snapshot> to_prune(const std::vector<Snapshot>& own, const Retention& keep, const SnapshotTest& is_sound) {
  auto surplus = own;
  for (const auto& counts : {SnapshotTest([](const Snapshot& /*each*/) { return true; }), is_sound}) {
    if (surplus.empty()) break;
    const auto names = kept(own, keep, counts);
    std::erase_if(surplus, [&](const Snapshot& each) { return names.contains(each.name()); });
  }
  return surplus;
}

std::time_t start_of_changes(const std::vector<Snapshot>& own, const Retention& keep, std::time_t now,
                             const SnapshotTest& is_sound) {
  constexpr auto longest_window = 24h * 35;
  std::time_t start = 0;
  auto left = keep.last;
  for (auto each = own.rbegin(); each != own.rend() && left != 0; ++each) {
    if (!is_sound(*each)) continue;
    start = each->time;
    if (!each->is_extra) --left;
    if (start < now - longest_window / 1s) break;
  }
  return start;
}

}  // namespace etcdboot::backup
