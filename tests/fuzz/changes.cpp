#include "lib/backup/store.hpp"
#include "lib/etcd/change_file.hpp"
#include "lib/etcd/key_patterns.hpp"
#include "lib/etcd/live.hpp"
#include "lib/net/protobuf.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

// What is read from a file is written and read again the same.
void read_as_file(const std::string& bytes) {
  const auto keys_in = [](const std::string& file, std::string& copy) {
    std::string keys;
    etcd::ChangeWriter writer([&](std::string_view more) { copy += more; });
    writer.finish(etcd::read_change_file(backup::source_of_bytes(file), [&](const etcd::Change& change) {
      keys.append(change.key()).append(std::to_string(change.revision) + (change.is_delete ? "-" : "+"));
      writer.add(change);
    }));
    return keys;
  };
  std::string keys;
  std::string copy;
  std::string second_copy;
  if (succeeds([&] { keys = keys_in(bytes, copy); })) must(keys_in(copy, second_copy) == keys);
}

// Whatever the watch sends, success means each revision in its turn.
void read_as_watch(const std::string& bytes) {
  FakeServer server([&](const net::Request& request) {
    const std::string empty_message(5, '\0');
    if (request.on_data) request.on_data(bytes);
    return net::Response{200, empty_message, {{"grpc-status", "0"}}};
  });
  etcd::Client member(server.network(), {{"https", "192.0.2.1", 2379}}, {});
  std::uint64_t revision = 2;
  const auto visit = [&](const etcd::Change& change) {
    must(change.revision == (change.position == 0 ? ++revision : revision));
  };
  if (succeeds([&] { etcd::read_changes(member, 2, 5, 1s, visit); })) must(revision == 5);
}

void read_as_typed(const std::string& bytes) {
  const auto typed = text::cut(bytes, "\n");
  const etcd::KeyPatterns keys({typed.before});
  const auto range = keys.ranges().at(0);
  if (const auto length = keys.match(typed.after)) {
    must(typed.after >= range.from && (typed.after < range.to || range.to == std::string(1, '\0')));
    must(typed.after.starts_with(etcd::group_of(typed.after, *length, 2)));
  }
  if (const auto time = text::parse_date(typed.before).value_or(0); time > 0 && time < 200'000'000'000)
    must(text::parse_date(text::format_time(time)) == time);
}

}  // namespace
}  // namespace etcdboot::test

// The input is read as a segment's content, as etcd's replies to a watch, and as a prefix and a key or a date.
void fuzz_one(std::string_view input) {
  const std::string bytes(input);
  etcdboot::test::read_as_file(bytes);
  etcdboot::test::read_as_watch(bytes);
  etcdboot::test::read_as_typed(bytes);
}
