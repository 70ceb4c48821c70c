#include "phases/keys/changes.hpp"

#include <fmt/core.h>

#include "phases/keys/timeline.hpp"
#include "phases/snapshot/segments.hpp"

namespace etcdboot::phases {
namespace {

void add_to_report(ChangesReport& report, const etcd::Change& change, std::size_t limit) {
  auto& all = report.revisions;
  const auto key = change.key();
  if (all.empty() || all.back().moment.revision != change.revision) {
    all.push_back({{0, change.revision}, 0, 0, std::string(key)});
    if (all.size() > limit) {
      all.pop_front();
      ++report.left_out;
    }
  }
  auto& summary = all.back();
  ++(change.is_delete ? summary.deletes : summary.puts);
  summary.prefix.erase(std::ranges::mismatch(summary.prefix, key).in1, summary.prefix.end());
}

// Visits what the store has between two revisions, and warns of each hole. Returns the revision after which it begins.
std::uint64_t visit_stored(const World& world, const Timeline& timeline, Unpacker& unpacker, std::uint64_t after,
                           std::uint64_t last, const etcd::OnChange& visit) {
  const auto& chain = timeline.chain();
  if (!chain) return last;
  const auto next_start = [&](std::uint64_t revision, bool may_overlap) {
    auto start = last;
    for (const auto& each : timeline.segments()) {
      if ((may_overlap ? each.last : each.first - 1) > revision) start = std::min(start, each.first - 1);
    }
    return std::max(start, revision);
  };
  const auto first = next_start(after, true);
  for (auto start = first; start < last;) {
    SegmentFetcher stored(world, *chain, unpacker, timeline.segments(), {0, start}, "");
    start = last;
    try {
      stored.advance_to(last);
    } catch (const Error& error) {
      if (error.id() != ProblemId::out_of_reach) throw Error(error.status(), {error.problems().front()});
      start = next_start(stored.reached().revision, false);
      world.events.warn(fmt::format("the revisions from {} to {} are left out, as the store has no sound copy of them",
                                    stored.reached().revision + 1, start));
    }
    stored.for_each_change(visit);
  }
  return first;
}

ChangesReport read_key_changes(Checker& checker, SnapshotFetcher& fetcher, const ChangesRequest& request) {
  const auto& world = checker.world;
  const bool is_live = request.keys.snapshot.typed.empty();
  KeySource source(checker, fetcher, is_live);
  const auto oldest = source.revisions().oldest;
  const auto since = request.since.value_or(backup::At{oldest + 1});
  const auto history = source.history();
  const auto opened = is_live ? open_store_if_any(world, fetcher, history) : nullptr;
  const Timeline timeline(checker.observer, history, is_live ? opened.get() : source.store(), since);

  const auto after = since.revision != 0 ? since.revision - 1 : timeline.at(since.time).revision;
  ChangesReport report{source.origin(), std::max(after, oldest), source.revisions().last};
  const etcd::KeyPatterns keys(request.keys.patterns);
  const auto take = [&](const etcd::Change& change) {
    if ((change.is_delete || !request.only_deletes) && keys.match(change.key()))
      add_to_report(report, change, request.limit);
  };
  if (after < oldest) report.after = visit_stored(world, timeline, fetcher.unpacker, after, oldest, take);
  source.for_each_change(std::max(after, oldest), take);
  for (auto& each : report.revisions) each.moment.time = timeline.time_of(each.moment.revision);

  if (report.after > std::max<std::uint64_t>(after, 1)) {
    world.events.warn(fmt::format("the changes up to revision {} are compacted, and in no store", report.after));
  } else if (!request.since && oldest > 1 && timeline.chain()) {
    world.events.note(fmt::format("the changes up to revision {} are compacted; --since reads the store", oldest));
  }
  return report;
}

}  // namespace

ChangesReport report_key_changes(const World& world, const ChangesRequest& request) {
  const auto user = layers::read_user_config(world.files, request.keys.config);
  user.diagnostics.raise();
  Checker checker(world, request.keys.controls, request.keys.snapshot.target);
  SnapshotFetcher fetcher(world, request.keys.snapshot, user, checker.timeout());
  return despite_a_compaction([&] { return read_key_changes(checker, fetcher, request); });
}

}  // namespace etcdboot::phases
