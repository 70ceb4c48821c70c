#include "lib/etcd/live.hpp"

#include <fmt/core.h>

namespace etcdboot::etcd {
namespace {

Failure compacted_after(std::uint64_t revision) {
  return {Cause::compacted, fmt::format("etcd has compacted its history beyond revision {}", revision)};
}

/// Takes the replies of a watch. Every revision has a change, so one that etcd loses, repeats or misplaces shows.
class WatchReader {
 public:
  WatchReader(std::uint64_t after, std::uint64_t last, const OnChange& visit)
      : first_digest(after), after_(after), last_(last), visit_(visit) {}

  /// Returns whether more is to come.
  bool take(const net::Message& reply) {
    if (reply.number(5) != 0) throw compacted_after(after_);
    if (reply.number(4) != 0) throw net::GrpcError(0, "the watch was cancelled: " + text::printable(reply.text(6)));
    for (const auto& event : reply.texts(11)) {
      const auto record = net::text_field(event, 2);
      if (!advance(net::number_field(record, 3))) return false;
      const bool is_delete = net::number_field(event, 1) != 0;
      const auto tombstone = is_delete ? tombstone_of(record) : "";
      const Change change{revision_, position_++, is_delete, is_delete ? tombstone : record};
      revision_ == after_ ? first_digest.add(change) : visit_(change);
    }
    // A revision may go on in the reply after a fragment.
    if (reply.number(7) == 0) position_ = 0;
    return position_ != 0 || revision_ < last_;
  }

  RevisionDigest first_digest;

 private:
  bool advance(std::uint64_t revision) {
    if (revision == revision_ && position_ != 0) return true;
    if (revision_ >= last_) return false;
    const auto due = std::max(revision_, after_) + 1;
    if (revision != due && (revision != after_ || revision_ != 0))
      throw Failure(Cause::compacted, fmt::format("etcd's watch gave revision {} where {} was due", revision, due));
    revision_ = revision;
    position_ = 0;
    return true;
  }

  std::uint64_t after_;
  std::uint64_t last_;
  const OnChange& visit_;
  std::uint64_t revision_ = 0;
  /// 0 between two revisions.
  std::uint64_t position_ = 0;
};

void scan_range(Client& member, Range range, const OnChange& visit) {
  constexpr std::uint64_t page_bytes = 1U << 20U;
  constexpr std::uint64_t most_keys = 1000;
  for (range.limit = 8;;) {
    Page page;
    try {
      page = member.read_page(range);
    } catch (const Failure& failure) {
      // Small values may be followed by large ones, and the reply then be more than is taken.
      if (failure.cause() != Cause::unknown_outcome || range.limit == 1) throw;
      range.limit = std::max<std::uint64_t>(range.limit / 16, 1);
      continue;
    }
    std::uint64_t bytes = 1;
    for (const auto& record : page.records) {
      visit({net::number_field(record, 3), 0, false, record});
      bytes += record.size();
    }
    if (!page.has_more || page.records.empty()) return;
    range.from = std::string(net::text_field(page.records.back(), 1)) + '\0';
    range.limit = std::clamp<std::uint64_t>(range.limit * page_bytes / bytes, 1, std::min(range.limit * 2, most_keys));
  }
}

}  // namespace

bool has_revision(Client& member, std::uint64_t revision) {
  try {
    member.read_page({"health", "", revision, 1, true});
    return true;
  } catch (const Failure& failure) {
    if (failure.cause() != Cause::compacted) throw;
    return false;
  }
}

std::uint64_t oldest_revision(Client& member, std::uint64_t present) {
  for (std::uint64_t gone = 0; gone + 1 < present;) {
    const auto middle = gone + (present - gone) / 2;
    (has_revision(member, middle) ? present : gone) = middle;
  }
  return present;
}

void scan_keys(Client& member, const KeyPatterns& keys, std::uint64_t revision, const OnChange& visit) {
  for (const auto& range : keys.ranges()) scan_range(member, {range.from, range.to, revision}, visit);
}

// Some releases lose the deletes of the very revision that was compacted, and say nothing. So the watch starts one
// revision early, and a read afterwards shows that no compaction has gone beyond that one.
std::string read_changes(Client& member, std::uint64_t after, std::uint64_t last, Duration stall,
                         const OnChange& visit) {
  if (after >= last) return "";
  WatchReader reader(after, last, visit);
  member.watch(after, stall, [&](const net::Message& reply) { return reader.take(reply); });
  if (after > 1 && has_revision(member, after - 1)) return reader.first_digest.result();
  if (!has_revision(member, after)) throw compacted_after(after);
  return "";
}

}  // namespace etcdboot::etcd
