#include "phases/maintain/plan_compaction.hpp"

namespace etcdboot::phases {
namespace {

constexpr auto history_life = 8h;
constexpr auto mark_spacing = 15min;
constexpr auto young_mark_spacing = 1min;
/// An API server compacts every five minutes.
constexpr auto api_server_silence = 15min;

// The latest revision that is known to be at least this old, or 0.
std::uint64_t revision_at_age(const node::DatabaseNote& note, std::time_t now, Duration age) {
  std::uint64_t revision = 0;
  for (const auto& mark : note.marks) {
    if (now - mark.time >= age / 1s) revision = mark.revision;
  }
  return revision;
}

bool is_left_to_others(const HistoryView& view) {
  const auto long_ago = view.now ? revision_at_age(view.note, *view.now, api_server_silence) : 0;
  return view.has_retention || view.api_server_compacted_at > long_ago;
}

// Half of the history goes at a time, unless the database grows too fast for that.
std::uint64_t revision_for_room(const HistoryView& view) {
  const auto in_use = view.status.database_in_use;
  const auto growth = view.note.in_use == 0 ? 0 : in_use - std::min(in_use, view.note.in_use);
  const auto at_next_pass = in_use + growth;
  if (view.quota == 0 || at_next_pass <= view.quota / 3 * 2) return 0;
  if (view.is_full || at_next_pass > view.quota / 5 * 4) return view.status.revision;
  return (view.note.compacted + view.status.revision + 1) / 2;
}

}  // namespace

Compaction plan_compaction(const HistoryView& view) {
  if (is_left_to_others(view)) return {};
  const auto by_age = view.now ? revision_at_age(view.note, *view.now, history_life) : 0;
  const auto for_room = revision_for_room(view);
  const auto revision = std::min(std::max(by_age, for_room), view.saved);
  if (revision <= view.note.compacted || revision > view.status.revision) return {};
  return {revision, for_room > by_age ? "as the database nears its quota" : "which is over 8 hours old"};
}

void add_mark(node::DatabaseNote& note, std::uint64_t revision, std::time_t now) {
  auto& marks = note.marks;
  // These are from a clock that was ahead.
  std::erase_if(marks, [&](const auto& mark) { return mark.time > now; });
  if (!marks.empty() && marks.back().revision == revision) return;
  marks.push_back({now, revision});
  // A mark goes if its neighbours are near enough to each other. `keys` needs the young ones to tell a time's revision.
  for (std::size_t i = 1; i + 1 < marks.size();) {
    const auto spacing = now - marks[i].time < 1h / 1s ? young_mark_spacing : mark_spacing;
    if (marks[i + 1].time - marks[i - 1].time <= spacing / 1s) {
      marks.erase(marks.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      ++i;
    }
  }
  while (marks.size() >= 2 && now - marks[1].time >= history_life / 1s) marks.erase(marks.begin());
}

}  // namespace etcdboot::phases
