#include "lib/backup/retention.hpp"

#include "lib/text/units.hpp"

namespace etcdboot::backup {

bool is_from_the_future(std::time_t time, std::time_t now) { return time > now + 10min / 1s; }

std::vector<Snapshot> of_history(std::vector<Snapshot> all, const HistoryName& history, std::time_t now) {
  std::erase_if(all,
                [&](const Snapshot& each) { return each.history != history || is_from_the_future(each.time, now); });
  return all;
}

std::vector<Snapshot> to_prune(const std::vector<Snapshot>& all, const Snapshot& saved, std::size_t keep) {
  auto own = of_history(all, saved.history, saved.time);
  own.resize(own.size() - std::min(own.size(), keep));
  std::erase_if(own, [&](const Snapshot& each) { return each.time >= saved.time; });
  return own;
}

}  // namespace etcdboot::backup
