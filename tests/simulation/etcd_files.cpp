#include "tests/simulation/etcd_files.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "lib/diag/error.hpp"
#include "lib/etcd/crc.hpp"
#include "lib/etcd/rows.hpp"
#include "lib/net/protobuf.hpp"
#include "lib/pki/crypto.hpp"
#include "tests/fuzz/etcd_bytes.hpp"
#include "tests/fuzz/memory_disk.hpp"

namespace etcdboot::sim {
namespace {

using net::MessageWriter;
using Bucket = std::vector<std::pair<std::string, std::string>>;

enum Record : std::uint8_t { metadata_record = 1, entry_record, state_record, crc_record, snapshot_record };

constexpr std::size_t page_size = 512;
constexpr std::uint32_t bolt_magic = 0xED0CDAEDU;
/// Where the State lies in the database: in a bucket that etcdboot does not read.
constexpr std::string_view state_mark = "simulated-state";

template <class Number>
void put_number(std::string& bytes, std::uint64_t value) {
  bytes += test::bytes_of<Number>(value);
}

void append_record(std::string& wal, Record type, const MessageWriter& data) {
  // Only the checksum of the ids is ever read.
  const auto checksum = type == metadata_record ? etcd::record_checksum(0, data.bytes()) : 0;
  wal += test::wal_frame(type, checksum, data.bytes());
}

std::string page_header(std::uint64_t id, std::uint16_t flags, std::size_t count) {
  std::string page;
  put_number<std::uint64_t>(page, id);
  put_number<std::uint16_t>(page, flags);
  put_number<std::uint16_t>(page, count);
  put_number<std::uint32_t>(page, 0);
  return page;
}

std::string leaf_page(std::uint64_t id, const Bucket& items, bool holds_buckets) {
  auto page = page_header(id, 2, items.size());
  std::string data;
  for (std::size_t i = 0; i < items.size(); ++i) {
    put_number<std::uint32_t>(page, holds_buckets ? 1 : 0);
    put_number<std::uint32_t>(page, (items.size() - i) * 16 + data.size());
    put_number<std::uint32_t>(page, items[i].first.size());
    put_number<std::uint32_t>(page, items[i].second.size());
    data.append(items[i].first).append(items[i].second);
  }
  return page + data;
}

std::string inline_bucket(const Bucket& items) { return std::string(16, '\0') + leaf_page(0, items, false); }

std::string meta_page(std::uint64_t id, std::uint64_t pages) {
  auto page = page_header(id, 4, 0);
  for (const std::uint64_t each : {std::size_t{bolt_magic}, std::size_t{2}, page_size, std::size_t{0}})
    put_number<std::uint32_t>(page, each);
  for (const auto each : std::array<std::uint64_t, 5>{2, 0, 0, pages, id}) put_number<std::uint64_t>(page, each);
  put_number<std::uint64_t>(page, hash_of(std::string_view(page).substr(16)));
  page.resize(page_size);
  return page;
}

std::string revision_key(std::uint64_t revision) {
  std::string key;
  put_number<std::uint64_t>(key, __builtin_bswap64(revision));
  return key + '_' + std::string(8, '\0');
}

std::string encoded_state_in(const std::string& database) {
  const auto start = database.rfind(state_mark) + state_mark.size();
  const auto size = text::parse_unsigned(database.substr(start, 8)).value_or(0);
  return net::Message(database.substr(start + 8, size)).text(1);
}

std::string flag_value(const Strings& words, const std::string& flag) {
  const auto* word = first_where(words, [&](const std::string& each) { return each.starts_with("--" + flag + "="); });
  return word == nullptr ? "" : word->substr(flag.size() + 3);
}

}  // namespace

void append_entry(std::string& wal, std::size_t index, const Entry& entry) {
  auto data = MessageWriter().number(2, entry.term).number(3, index);
  data.number(5, static_cast<std::uint64_t>(entry.kind)).number(6, entry.subject).number(7, entry.number);
  append_record(wal, entry_record, data.text(8, entry.key).text(9, entry.value));
}

void append_hard_state(std::string& wal, std::uint64_t term, std::size_t committed) {
  append_record(wal, state_record, MessageWriter().number(1, term).number(3, committed));
}

std::string Wal::bytes() const {
  std::string wal;
  append_record(wal, crc_record, {});
  append_record(wal, metadata_record, MessageWriter().number(1, member_id).number(2, cluster_id));
  append_record(wal, snapshot_record, MessageWriter().number(1, 0).number(2, 0));
  for (std::size_t i = 0; i < log.size(); ++i) append_entry(wal, i + 1, *log[i]);
  if (!log.empty()) append_hard_state(wal, term, committed);
  return wal;
}

std::optional<Wal> Wal::parse(std::string_view bytes) try {
  Wal wal;
  for (std::uint64_t frame = 0; bytes.size() > sizeof frame;) {
    std::memcpy(&frame, bytes.data(), sizeof frame);
    const auto size = frame & ~(0xFFULL << 56U);
    const auto whole = sizeof frame + size + (frame >> 56U & 7U);
    if (size == 0 || whole > bytes.size()) return std::nullopt;
    const net::Message record(std::string(bytes.substr(sizeof frame, size)));
    const auto data = record.message(3);
    bytes.remove_prefix(whole);
    if (record.number(1) == metadata_record) {
      wal.member_id = data.number(1);
      wal.cluster_id = data.number(2);
    } else if (record.number(1) == state_record) {
      wal.term = data.number(1);
      wal.committed = data.number(3);
    } else if (record.number(1) == entry_record) {
      wal.log.resize(data.number(3) - 1);
      wal.log.push_back(std::make_shared<Entry>(Entry{static_cast<Entry::Kind>(data.number(5)), data.number(6),
                                                      data.number(7), data.text(8), data.text(9), data.number(2)}));
    }
  }
  return wal.member_id == 0 ? std::nullopt : std::optional(std::move(wal));
} catch (const Error&) {
  return std::nullopt;
}

State Wal::committed_state() const { return state_at(UINT64_MAX); }

State Wal::state_at(std::uint64_t revision, std::vector<Event>* events) const {
  State state;
  for (std::size_t i = 0; i < committed && state.revision < revision; ++i) state.apply(*log[i], events);
  return state;
}

std::string database_bytes(const State& state, std::size_t applied) {
  Bucket keys;
  for (const auto& [key, each] : state.keys) keys.emplace_back(revision_key(each.revision), Event{key, each}.record());
  std::sort(keys.begin(), keys.end());
  Bucket members;
  for (const auto& member : state.members) members.emplace_back(fmt::format("{:x}", member.id), member.as_added);
  std::sort(members.begin(), members.end());
  const auto encoded = MessageWriter().text(1, state.encode());
  auto root = leaf_page(
      2,
      {{"cluster", inline_bucket({{"clusterVersion", fmt::format("3.{}.0", state.minor)}})},
       {"key", inline_bucket(keys)},
       {"members", inline_bucket(members)},
       {"meta", inline_bucket({{"consistent_index", revision_key(applied).substr(0, 8)},
                               {"finishedCompactRev", revision_key(state.revision)},
                               {"storageVersion", fmt::format("3.{}.0", state.storage)}})},
       {"z",
        inline_bucket({{std::string(state_mark), fmt::format("{:08}{}", encoded.bytes().size(), encoded.bytes())}})}},
      true);
  const auto overflow = static_cast<std::uint32_t>((root.size() - 1) / page_size);
  root.resize((overflow + 1) * page_size);
  std::memcpy(&root[12], &overflow, sizeof overflow);
  return meta_page(0, overflow + 3) + meta_page(1, overflow + 3) + root;
}

bool is_database(std::string_view bytes) {
  return bytes.size() >= 3 * page_size && std::memcmp(&bytes[16], &bolt_magic, sizeof bolt_magic) == 0;
}

State state_in_database(const std::string& bytes) {
  return is_database(bytes) ? State::decode(encoded_state_in(bytes)) : State();
}

std::optional<State> folded_state(const std::string& bytes) {
  test::MemoryDisk disk;
  disk.contents["/db"] = bytes;
  const etcd::Bolt database(disk.files, "/db");
  auto state = state_in_database(bytes);
  const auto revision = etcd::revisions_in(database).last;
  if (std::exchange(state.revision, revision) == revision) return std::nullopt;
  state.history = State::history_in(encoded_state_in(bytes));
  state.keys.clear();
  etcd::for_each_row(database, 0, revision, [&](const etcd::Change& row) {
    const std::string key(row.key());
    if (!key.starts_with(written_prefix)) state.keys[key] = {std::string(row.value()), row.revision, row.lease()};
    if (key.starts_with(written_prefix))
      state.writes.set(text::parse_unsigned(key.substr(written_prefix.size())).value_or(0));
  });
  database.for_each("lease", [&](std::string_view id, std::string_view lease) {
    state.leases.emplace(etcd::from_big_endian(id), net::number_field(lease, 2));
  });
  return state;
}

std::string snapshot_bytes(const State& state) {
  const auto database = database_bytes(state, 0);
  return database + pki::sha256(database);
}

std::string restore_snapshot(FileSystem& disk, const Strings& words, std::uint64_t history) {
  const auto& snapshot = disk.content(words.at(3));
  const auto folder = flag_value(words, "data-dir");
  if (!is_database(snapshot)) return "Error: snapshot file integrity check failed";
  if (!disk.list(folder).empty()) return "Error: data-dir \"" + folder + "\" not empty or could not be read";
  auto state = folded_state(snapshot).value_or(state_in_database(snapshot));
  state.revision += text::parse_unsigned(flag_value(words, "bump-revision")).value_or(0);

  const auto urls = flag_value(words, "initial-advertise-peer-urls");
  const auto id = founder_id(net::parse_urls(urls), flag_value(words, "initial-cluster-token"));
  const Wal wal{id,
                cluster_id_of({id}),
                1,
                3,
                {std::make_shared<Entry>(Entry{Entry::Kind::base, 0, 0, "", state.encode()}),
                 std::make_shared<Entry>(Entry{Entry::Kind::add, id, 0, flag_value(words, "name"), urls}),
                 std::make_shared<Entry>(Entry{Entry::Kind::refound, history})}};
  disk.write(folder + "/member/snap/db", database_bytes(wal.committed_state(), wal.committed), false);
  disk.write(folder + "/member/wal" + wal_name, wal.bytes(), false);
  return "";
}

Id founder_id(const net::Urls& peer_urls, const std::string& token) {
  return Random(hash_of(join_urls(peer_urls) + (token.empty() ? "etcd-cluster" : token))).next();
}

Id cluster_id_of(std::vector<Id> founders) {
  std::sort(founders.begin(), founders.end());
  std::string bytes;
  for (const auto id : founders) put_number<std::uint64_t>(bytes, id);
  return hash_of(bytes);
}

}  // namespace etcdboot::sim
