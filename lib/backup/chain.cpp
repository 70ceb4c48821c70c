#include "lib/backup/chain.hpp"

#include <algorithm>

#include "lib/text/units.hpp"

namespace etcdboot::backup {
namespace {

// `segments` are sorted by their first revision.
std::vector<Segment>::iterator follow_names(const Base& base, std::vector<Segment>& segments) {
  auto end = segments.end();
  auto reached = base.moment.revision;
  for (auto each = segments.begin(); each != segments.end() && each->first - 1 <= reached; ++each) {
    if (each->time < base.snapshot.time || each->last <= reached) continue;
    reached = each->last;
    end = each;
  }
  return end;
}

}  // namespace

std::string Moment::str() const {
  return "revision " + std::to_string(revision) + (time == 0 ? "" : ", as of " + text::format_time(time));
}

std::string At::str() const { return revision != 0 ? "revision " + std::to_string(revision) : text::format_time(time); }

std::optional<Segment> end_of_chain(const Base& base, std::vector<Segment> segments, const SegmentTest& is_sound) {
  std::ranges::stable_sort(segments, {}, &Segment::first);
  for (auto end = follow_names(base, segments); end != segments.end(); end = follow_names(base, segments)) {
    if (is_sound(*end)) return *end;
    segments.erase(end);
  }
  return std::nullopt;
}

std::optional<Segment> furthest(std::vector<Segment> segments, const SegmentTest& is_sound) {
  std::ranges::stable_sort(segments, std::greater(), &Segment::last);
  const auto found = std::ranges::find_if(segments, is_sound);
  return found != segments.end() ? std::optional(*found) : std::nullopt;
}

std::vector<Span> spans_of(const std::vector<Base>& bases, std::vector<Segment> segments) {
  std::ranges::stable_sort(segments, {}, &Segment::first);
  std::vector<Span> spans;
  for (const auto& base : bases) {
    const auto end = follow_names(base, segments);
    const auto to = end != segments.end() ? end_of(*end) : base.moment;
    const bool goes_on = !spans.empty() && base.moment.revision >= spans.back().from.revision &&
                         base.moment.revision <= spans.back().to.revision;
    if (!goes_on) spans.push_back({base.snapshot.history, base.moment, to});
    if (to.revision >= spans.back().to.revision) spans.back().to = to;
  }
  return spans;
}

}  // namespace etcdboot::backup
