#include "phases/checks/latest.hpp"

#include <fmt/core.h>

#include <functional>

#include "lib/backup/retention.hpp"

namespace etcdboot::phases {
namespace {

using cluster::Relation;

/// Ends a choice that needs to know more.
struct Unopened {
  backup::Snapshot snapshot;
};

class Chooser {
 public:
  Chooser(const StoreView& store, const LatestRequest& request)
      : place_(store.place), request_(request), histories_(by_history(store.snapshots)) {
    std::ranges::reverse(histories_);
  }

  Latest choose() {
    if (histories_.empty())
      throw Error(Exit::preflight, ProblemId::no_snapshot, place_ + " holds no snapshot", "check etcd.local.backup.to");
    if (!request_.wanted.empty()) return {newest_in(as_typed())};
    if (request_.own.name.cluster_id != 0) {
      if (auto latest = of_own_line()) return std::move(*latest);
      if (request_.is_member) refuse("none is of this node's history, " + request_.own.name.str());
    }
    const auto ends = line_ends([](const StoredHistory& /*each*/) { return true; });
    if (ends.empty()) refuse("the CA on this host has signed none of them");
    if (ends.size() > 1) refuse("more than one history goes on to its own end");
    return {newest_in(*ends.front().stored)};
  }

 private:
  struct End {
    const StoredHistory* stored;
    cluster::Copy copy;
  };

  [[noreturn]] void refuse(const std::string& reason) const {
    Strings listed;
    for (const auto& each : histories_)
      listed.push_back(each.name.str() + ", newest from " + text::format_time(each.snapshots.back().time));
    throw Error(Exit::preflight, ProblemId::which_history,
                fmt::format("cannot tell which snapshot in {} is the latest, as {}; it holds: {}", place_, reason,
                            text::join(listed, "; ")),
                "choose one of those with --history, or name a snapshot from `etcdboot snapshot list`");
  }

  const OpenedSnapshot& opened(const backup::Snapshot& snapshot) const {
    const auto found = request_.opened.find(snapshot.name());
    if (found == request_.opened.end()) throw Unopened{snapshot};
    return found->second;
  }

  backup::Snapshot newest_in(const StoredHistory& history) const {
    const auto& newest = history.snapshots.back();
    if (!backup::is_from_the_future(newest.time, request_.now)) return newest;
    throw Error(Exit::preflight, ProblemId::clock,
                fmt::format("{} is dated after this host's clock, {}, so the latest cannot be told", newest.name(),
                            text::format_time(request_.now)),
                "set the clock right, or name a snapshot from `etcdboot snapshot list`");
  }

  static cluster::Copy by_name(const StoredHistory& history) {
    return {.history = cluster::History{history.name}, .live_at = history.snapshots.back().time};
  }

  const StoredHistory* only(const std::function<bool(const StoredHistory&)>& fits, const std::string& what) const {
    if (std::ranges::count_if(histories_, fits) > 1) refuse("more than one history " + what);
    return first_where(histories_, fits);
  }

  const StoredHistory& as_typed() const {
    const auto what = "begins with " + text::quote(request_.wanted);
    const auto* found = only(
        [&](const StoredHistory& each) { return each.name.str().starts_with(text::lower(request_.wanted)); }, what);
    if (found == nullptr) refuse("no history " + what);
    return *found;
  }

  const StoredHistory* named(const backup::HistoryName& name) const {
    return only([&](const StoredHistory& each) { return cluster::compare(by_name(each), {{name}}) == Relation::same; },
                "has the cluster id " + etcd::to_string(name.cluster_id));
  }

  /// The candidates that no other candidate has taken over from, less those of another CA.
  std::vector<End> line_ends(const std::function<bool(const StoredHistory&)>& is_candidate) const {
    std::vector<End> ends;
    for (const auto& each : histories_) {
      auto copy = by_name(each);
      const auto has_taken_over = [&](const End& end) { return cluster::compare(copy, end.copy) == Relation::parent; };
      if (!is_candidate(each) || first_where(ends, has_taken_over) != nullptr) continue;
      const auto& content = opened(newest_in(each));
      copy.history = content.history;
      copy.history.name = each.name;
      if (content.is_signed.is_no()) continue;
      std::erase_if(ends, [&](const End& end) { return cluster::compare(end.copy, copy) == Relation::parent; });
      ends.push_back({&each, std::move(copy)});
    }
    return ends;
  }

  std::optional<Latest> of_own_line() const {
    auto own = request_.own;
    const auto* stored = named(own.name);
    if (stored != nullptr) own.name = stored->name;
    const cluster::Copy known{.history = own,
                              .live_at = std::max(stored != nullptr ? newest_in(*stored).time : 0, request_.seen_at)};
    auto heirs = line_ends([&](const StoredHistory& each) { return may_have_taken_over(each, own, known.live_at); });
    std::erase_if(heirs, [&](const End& end) {
      const auto relation = cluster::compare(end.copy, known);
      if (relation == Relation::unknown && (stored != nullptr || request_.is_member))
        refuse(end.stored->name.str() + " may have taken over from this node's history, " + own.name.str());
      return relation != Relation::child;
    });
    if (heirs.size() > 1) refuse("more than one history has gone on from this node's, " + own.name.str());
    if (!heirs.empty()) return of_heir(heirs.front());
    return stored != nullptr ? Latest{stored->snapshots.back()} : of_ancestor();
  }

  Latest of_heir(const End& heir) const {
    Latest latest{heir.stored->snapshots.back()};
    const auto* fork = cluster::fork_from(request_.own.name, heir.copy.history);
    if (fork->is_in_place) return latest;
    latest.question = fmt::format(
        "The history {0} was restored from this node's, {1}, on another host on {2}, and may be only a trial; "
        "--history {1} takes this node's own. Take the data of {0}?",
        heir.stored->name.str(), request_.own.name.str(), text::format_time(fork->time));
    return latest;
  }

  // For a history that has saved nothing yet. What its parent wrote after the fork is none of its data.
  std::optional<Latest> of_ancestor() const {
    auto last_shared = UINT64_MAX;
    for (const auto& fork : request_.own.forks) {
      last_shared = std::min(last_shared, fork.revision);
      const auto* parent = named(fork.parent);
      if (parent == nullptr) continue;
      const auto newest = newest_in(*parent);
      if (newest.time <= fork.time && opened(newest).revision <= last_shared)
        return Latest{.snapshot = newest, .last_shared = last_shared};
      refuse("this node's history, " + request_.own.name.str() + ", has none, and the newest of " + parent->name.str() +
             " has writes that it never had");
    }
    return std::nullopt;
  }

  std::string place_;
  const LatestRequest& request_;
  /// The newest first.
  std::vector<StoredHistory> histories_;
};

}  // namespace

std::vector<StoredHistory> by_history(const std::vector<backup::Snapshot>& snapshots) {
  std::vector<StoredHistory> histories;
  for (const auto& snapshot : snapshots) {
    auto* found = first_where(histories, [&](const StoredHistory& each) { return each.name == snapshot.history; });
    (found != nullptr ? *found : histories.emplace_back(StoredHistory{snapshot.history})).snapshots.push_back(snapshot);
  }
  std::ranges::stable_sort(histories, {}, [](const StoredHistory& each) { return each.snapshots.back().time; });
  return histories;
}

LatestRequest request_of(const NodeView& node, std::time_t now) {
  return {
      .own = node.history(), .seen_at = node.last_seen.time, .is_member = node.identity.cluster_id != 0, .now = now};
}

bool may_have_taken_over(const StoredHistory& other, const cluster::History& own, std::time_t newest) {
  return other.snapshots.front().time >= newest && cluster::compare({{other.name}}, {own}) == Relation::unknown;
}

Latest choose_latest(const StoreView& store, const LatestRequest& request) {
  try {
    return Chooser(store, request).choose();
  } catch (const Unopened& unopened) {
    return {.snapshot = unopened.snapshot, .must_be_opened = true};
  }
}

}  // namespace etcdboot::phases
