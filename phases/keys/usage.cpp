#include "phases/keys/usage.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "lib/etcd/live.hpp"

namespace etcdboot::phases {
namespace {

class UsageCounter {
 public:
  UsageCounter(const etcd::KeyPatterns& keys, std::size_t depth, std::uint64_t compacted)
      : keys_(keys), depth_(depth), compacted_(compacted) {}

  void add(const etcd::Change& change) {
    const std::string key(change.key());
    const auto matched = keys_.match(key);
    if (!matched) return;
    auto& usage = groups_[std::string(etcd::group_of(key, *matched, depth_))];
    if (const auto replaced = live_sizes_.extract(key)) {
      --usage.keys;
      usage.live_bytes -= replaced.mapped();
      usage.history_bytes += replaced.mapped();
    }
    if (change.revision > compacted_) ++usage.writes;
    (change.is_delete ? usage.history_bytes : usage.live_bytes) += change.record.size();
    if (change.is_delete) return;
    ++usage.keys;
    live_sizes_.emplace(key, change.record.size());
  }

  std::vector<PrefixUsage> largest_first() const {
    std::vector<PrefixUsage> all;
    for (const auto& [prefix, usage] : groups_) all.emplace_back(usage).prefix = prefix;
    std::ranges::stable_sort(all, std::greater(),
                             [](const PrefixUsage& each) { return each.live_bytes + each.history_bytes; });
    return all;
  }

 private:
  const etcd::KeyPatterns& keys_;
  std::size_t depth_;
  std::uint64_t compacted_;
  std::map<std::string, PrefixUsage> groups_;
  std::unordered_map<std::string, std::size_t> live_sizes_;
};

}  // namespace

UsageReport report_key_usage(const World& world, const KeysRequest& request, std::size_t depth) {
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  Checker checker(world, request.controls, request.snapshot.target);
  SnapshotFetcher fetcher(world, request.snapshot, user, checker.timeout());
  const etcd::KeyPatterns keys(request.patterns);
  return despite_a_compaction([&] {
    KeySource source(checker, fetcher, request.snapshot.typed.empty());
    UsageCounter counter(keys, depth, source.revisions().oldest);
    source.for_each_row(keys, [&](const etcd::Change& change) { counter.add(change); });
    return UsageReport{source.origin(), source.revisions(), counter.largest_first()};
  });
}

std::string describe_largest_prefixes(const World& world, ReadingMember member, Duration limit) {
  const etcd::KeyPatterns keys({});
  UsageCounter counter(keys, 2, member.revision);
  const Deadline deadline(world.clock, limit);
  etcd::scan_keys(member.client, keys, member.revision, [&](const etcd::Change& change) {
    if (deadline.has_passed()) throw Error("the keys are too many to count here");
    counter.add(change);
  });
  Strings named;
  for (const auto& each : counter.largest_first()) {
    if (named.size() < 3)
      named.push_back(fmt::format("{} ({})", text::quote(each.prefix), text::format_size(each.live_bytes)));
  }
  return text::join(named, ", ");
}

}  // namespace etcdboot::phases
