#include <random>

#include "lib/backup/chain.hpp"
#include "lib/backup/retention.hpp"
#include "lib/backup/store.hpp"
#include "lib/etcd/change_file.hpp"
#include "lib/etcd/fold.hpp"
#include "lib/etcd/key_patterns.hpp"
#include "lib/etcd/live.hpp"
#include "lib/etcd/rows.hpp"
#include "phases/keys/plan.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using Entries = std::map<std::string, std::string>;

std::string record_of(const std::string& key, std::uint64_t revision, const std::string& value = "") {
  return net::MessageWriter().text(1, key).number(3, revision).text(5, value).bytes();
}

Entries entries_in(const etcd::Bolt& database, const char* bucket, std::string_view from = {}) {
  Entries entries;
  database.for_each(
      bucket, [&](std::string_view key, std::string_view value) { entries.emplace(key, value); }, from);
  return entries;
}

// Each word is one reply: its events' revisions, and a `+` if it is a fragment. Gives the changes that are taken.
std::string watched(const std::string& replies, std::uint64_t compacted = 0) {
  FakeServer server([&](const net::Request& request) {
    const auto framed = [](const net::MessageWriter& message) {
      return etcd::big_endian(message.bytes().size()).substr(3) + message.bytes();
    };
    if (!request.on_data && net::Message(request.grpc_body.value_or("").substr(5)).number(4) < compacted)
      return net::Response{200, "", {{"grpc-status", "11"}, {"grpc-message", "required revision has been compacted"}}};
    for (const auto& word : request.on_data ? text::words(replies) : Strings()) {
      net::MessageWriter reply;
      for (const char each : word) {
        if (each == '+') reply.number(7, 1);
        if (each != '+')
          reply.message(11, net::MessageWriter().text(2, record_of("k", static_cast<unsigned>(each - '0'))));
      }
      request.on_data(framed(reply));
    }
    return net::Response{200, framed({}), {{"grpc-status", "0"}}};
  });
  etcd::Client member(server.network(), {{"https", "192.0.2.1", 2379}}, {});
  std::string taken;
  try {
    const auto digest = etcd::read_changes(member, 2, 5, 1s, [&](const etcd::Change& change) {
      taken += std::to_string(change.revision) + "." + std::to_string(change.position) + " ";
    });
    return taken + (digest.empty() ? "unlinked" : "linked");
  } catch (const etcd::Failure& failure) {
    return failure.cause() == etcd::Cause::compacted ? "gap" : "failed";
  }
}

backup::Segment segment_of(std::time_t time, std::uint64_t first, std::uint64_t last) {
  return {some_day + time, backup::HistoryName::of(1, "a"), first, last, "0badf00d"};
}

backup::Base base_of(std::time_t time, std::uint64_t revision) {
  return {{some_day + time, backup::HistoryName::of(1, "a")}, {some_day + time + 1, revision}};
}

}  // namespace

TEST_CASE("a bolt file that is written reads back the same, and wastes little") {
  std::mt19937 random(1);
  for (const std::size_t count : {0, 1, 2, 3, 17, 18, 19, 300, 5000}) {
    for (const std::size_t largest : {1, 300, 9000}) {
      Entries entries;
      std::uint64_t bytes = 0;
      while (entries.size() < count) {
        const auto key = etcd::big_endian(random()) + std::string(random() % (count < 20 ? 700 : 9), 'k');
        bytes += 16 + key.size() + (entries[key] = std::string(random() % largest, 'v')).size();
      }
      MemoryDisk disk;
      const etcd::BoltWriter writer({{"a", etcd::entries_of(entries)}, {"b", etcd::entries_of(entries)}}, 512);
      writer.write([&](std::string_view more) { disk.contents["/db"] += more; });
      const etcd::Bolt database(disk.files, "/db");
      REQUIRE((entries_in(database, "b") == entries && disk.contents["/db"].size() == writer.size()));
      CHECK((count < 5000 || writer.size() < 2 * bytes * 12 / 10));
      const auto middle = std::next(entries.begin(), static_cast<std::ptrdiff_t>(count / 2));
      const auto tail = count == 0 ? Entries() : entries_in(database, "a", middle->first);
      CHECK((std::includes(tail.begin(), tail.end(), middle, entries.end()) &&
             (count < 300 || tail.size() < count * 2 / 3)));
    }
  }
}

TEST_CASE("a fold keeps each live key's own row, every other bucket, and a lease for each key that has one") {
  const auto leased = net::MessageWriter().text(1, "c").number(3, 4).number(6, 7).bytes();
  const Entries rows{{etcd::row_key({2}), record_of("a", 2)}, {etcd::row_key({3}), record_of("b", 3)}};
  const Entries users{{"root", "hash"}};
  MemoryDisk disk;
  etcd::BoltWriter({{"key", etcd::entries_of(rows)}, {"users", etcd::entries_of(users)}}, 4096)
      .write([&](std::string_view more) { disk.contents["/base"] += more; });
  const etcd::Bolt base(disk.files, "/base");
  const auto later = [&](const etcd::OnChange& visit) {
    visit({4, 0, true, record_of("a", 4)});
    visit({4, 1, false, leased});
    visit({5, 0, true, record_of("b", 5)});
  };
  const auto written = etcd::Fold(base, 5, later, {{7, 900}, {8, 5}}).write([&](std::string_view more) {
    disk.contents["/new"] += more;
  });
  CHECK(etcd::verify_snapshot(disk.files, "/new", etcd::Checksum::required).sha256 == written.sha256);
  const etcd::Bolt folded(disk.files, "/new");
  CHECK(
      (entries_in(folded, "key") == Entries{{etcd::row_key({4, 1}), leased}} && entries_in(folded, "users") == users));
  CHECK(entries_in(folded, "lease") ==
        Entries{{etcd::big_endian(7), net::MessageWriter().number(1, 7).number(2, 900).bytes()}});
  CHECK((etcd::revisions_in(folded).oldest == 5 && etcd::revisions_in(folded).last == 5));
}

TEST_CASE("a watch that loses, repeats or misplaces a revision gives no changes") {
  CHECK(watched("2 33+ 34 5+ 56") == "3.0 3.1 3.2 4.0 5.0 5.1 linked");
  CHECK(watched("345") == "3.0 4.0 5.0 unlinked");
  CHECK(watched("2345", 2) == "3.0 4.0 5.0 unlinked");
  for (const auto* replies : {"235", "45", "23 345", "2435", "1345", "2 2345"}) CHECK(watched(replies) == "gap");
  // The watch has all revisions, but may have lost the deletes of one.
  CHECK(watched("2345", 3) == "gap");
  CHECK((watched("234") == "failed" && watched("2345+") == "failed"));
}

TEST_CASE("a file of changes that is cut anywhere is refused") {
  std::string file;
  etcd::ChangeWriter writer([&](std::string_view more) { file += more; });
  writer.add({7, 0, false, record_of("a", 7, "value")});
  writer.add({7, 1, true, record_of("b", 7)});
  writer.finish({"before", {{1, 60}}});
  const auto read = [](const std::string& bytes) {
    return etcd::read_change_file(backup::source_of_bytes(bytes),
                                  [](const etcd::Change& change) { CHECK(change.revision == 7); });
  };
  CHECK((read(file).follows == "before" && read(file).lease_lives.at(1) == 60));
  for (std::size_t size = 0; size < file.size(); ++size)
    CHECK_HAS(error_of([&] { read(file.substr(0, size)); }), "cut short");
  CHECK_HAS(error_of([&] { read(file + "p"); }), "after its end");
}

TEST_CASE("a chain goes over overlaps, and ends at a hole, a forgery or an older line") {
  const std::vector segments{segment_of(1, 8, 20),  segment_of(2, 11, 25),  segment_of(3, 21, 30),
                             segment_of(4, 32, 40), segment_of(-5, 26, 99), segment_of(9, 41, 50)};
  const auto end_without = [&](std::uint64_t forged) {
    const auto is_sound = [&](const backup::Segment& each) { return each.last != forged; };
    return backup::end_of_chain(base_of(0, 10), segments, is_sound).value_or(backup::Segment()).last;
  };
  CHECK((end_without(0) == 30 && end_without(30) == 25));
  const auto spans = backup::spans_of({base_of(0, 10), base_of(2, 22), base_of(4, 35)}, segments);
  REQUIRE(spans.size() == 2);
  CHECK((spans[0].from.revision == 10 && spans[0].to.revision == 30 && spans[1].from.revision == 35 &&
         spans[1].to.revision == 50));
  const auto name = segments[0].name();
  CHECK((backup::Segment::parse(name).value_or(backup::Segment()).name() == name &&
         backup::signed_name(backup::signature_name(name)) == name));
  CHECK((!backup::Segment::parse(segment_of(1, 9, 8).name()) && !backup::Segment::parse(name + "/..")));
}

TEST_CASE("segments stay for as long as the last snapshots that are sound, and at most for 35 days") {
  std::vector<backup::Snapshot> own;
  for (std::time_t day = 0; day < 60; day += 2) own.push_back({.time = some_day + day * 86400, .is_extra = day > 52});
  const auto first_day = [&](std::size_t keep, std::time_t forged_day = -1) {
    const auto is_sound = [&](const backup::Snapshot& each) { return each.time != some_day + forged_day * 86400; };
    return (backup::start_of_changes(own, {keep}, own.back().time, is_sound) - some_day) / 86400;
  };
  CHECK((first_day(1) == 52 && first_day(3) == 48 && first_day(3, 50) == 46 && first_day(28) == 22));
}

TEST_CASE("a pattern is a prefix, with a wildcard for one segment") {
  const auto matches = [](const char* pattern, const char* key) {
    return etcd::KeyPatterns({pattern}).match(key).has_value();
  };
  CHECK((matches("/a/*/c/", "/a/b/c/d") && matches("/a", "/ab") && matches("/a$", "/a") && matches("*", "/x") &&
         matches("/a*", "/a*b")));
  CHECK(!(matches("/a/*/c/", "/a/b/b/c/d") || matches("/a/*/c/", "/a/b/c") || matches("/a$", "/ab") ||
          matches("/a*", "/ab")));
  const auto ranges = etcd::KeyPatterns({"/a/b", "/a/*/x", "\xff"}).ranges();
  CHECK(
      (ranges.size() == 2 && ranges[0].from == "/a/" && ranges[0].to == "/a0" && ranges[1].to == std::string(1, '\0')));
}

TEST_CASE("keys go back in the order of their making, and never over a lease") {
  const phases::KeyStates past{
      {"child", {5, 5, "x"}}, {"held", {1, 1, "x"}}, {"owner", {4, 9, "x"}}, {"other", {6, 6, "x"}}};
  const phases::KeyStates present{{"held", {11, 11, "y", true}}, {"other", {6, 12, "y"}}};
  Strings puts;
  for (const auto& put : phases::plan_key_restore(past, present, {0, 10}, true).puts)
    puts.push_back(put.key + std::to_string(put.revision));
  CHECK(text::join(puts, " ") == "owner0 child0 other12");
  CHECK(phases::plan_key_restore(past, present, {0, 10}, false).question == "Put back 2 keys from revision 10?");
}

TEST_CASE("the controllers are named only if an object of Kubernetes goes back") {
  const phases::KeyStates object{{"/registry/pods/shop/web", {5, 5, "x"}}};
  const auto names_them = [](const phases::KeyStates& past, const phases::KeyStates& present) {
    const auto said = text::join(phases::plan_key_restore(past, present, {0, 10}, false).lines, "\n");
    return said.find("kube-controller-manager") != std::string::npos;
  };
  CHECK(names_them(object, {}));
  CHECK(!names_them(object, object));
  CHECK(!names_them({{"/service/leader", {5, 5, "x"}}}, {}));
}

TEST_CASE("a date is read as people type it") {
  for (const auto* typed : {"2026-01-31T12:00:00Z", "2026-01-31t12:00:00.75z", "2026-01-31 12:00 UTC",
                            "2026-01-31T13:30:00+01:30", "2026-01-31 07:00 -0500"})
    CHECK(text::format_time(text::parse_date(typed).value_or(0)) == "2026-01-31T12:00:00Z");
  for (const auto* typed : {"2026-01-31", "2026-02-30T12:00Z", "2026-01-31T25:00Z", "2026-01-31 12:00 CET", "12:00"})
    CHECK(!text::parse_date(typed));
}

}  // namespace etcdboot::test
