#pragma once

#include <functional>

#include "lib/backup/names.hpp"

/// A chain is a snapshot and the segments that go on from it with no hole. Segments may overlap. Only those count that
/// are no older than the snapshot, since a revision can mean something else after a restore by another tool.
namespace etcdboot::backup {

/// By this time the cluster had this revision. A time of 0 is not known.
struct Moment {
  std::time_t time = 0;
  std::uint64_t revision = 0;

  /// Such as "revision 907, as of 2026-01-31T12:01:01Z".
  std::string str() const;
};
inline Moment end_of(const Segment& segment) { return {segment.time + 1, segment.last}; }

/// The moment that a user asks for: a revision, or if that is 0 a time.
struct At {
  std::uint64_t revision = 0;
  std::time_t time = 0;

  bool is_before(const Moment& moment) const { return revision != 0 ? revision < moment.revision : time < moment.time; }
  std::string str() const;
};

/// A snapshot whose revision is known.
struct Base {
  Snapshot snapshot;
  Moment moment;
};

using SegmentTest = std::function<bool(const Segment&)>;

/// The last segment of the chain, if it is not the snapshot alone. Of those that fail `is_sound` it asks about as few
/// as it can: each member has checked the segment from which it went on.
std::optional<Segment> end_of_chain(const Base& base, std::vector<Segment> segments, const SegmentTest& is_sound);
/// The sound segment with the highest revision, whether or not a chain leads there.
std::optional<Segment> furthest(std::vector<Segment> segments, const SegmentTest& is_sound);

/// Every revision from one moment to another can be restored.
struct Span {
  HistoryName history;
  Moment from;
  Moment to;
};
/// For one history. `bases` are oldest first, and so is the result.
std::vector<Span> spans_of(const std::vector<Base>& bases, std::vector<Segment> segments);

}  // namespace etcdboot::backup
