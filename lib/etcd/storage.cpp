#include "lib/etcd/storage.hpp"

#include <cstring>
#include <unordered_set>

#include "lib/diag/cancellation.hpp"
#include "lib/doc/json.hpp"
#include "lib/etcd/crc.hpp"
#include "lib/etcd/rows.hpp"
#include "lib/net/protobuf.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::etcd {
namespace {

constexpr std::uint64_t metadata_record = 1;
constexpr std::uint64_t entry_record = 2;
constexpr std::uint64_t state_record = 3;
constexpr std::uint64_t snapshot_record = 5;

Strings wal_segments(const host::Files& files, const std::string& folder) {
  auto names = files.list(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".wal") || name == dummy_wal_segment; });
  return names;
}

// A frame is an 8-byte length, whose top byte gives the padding, and then the record. The space that etcd preallocates
// is zeros. Returns whether the log ends within `limit` bytes, and `goes_on` returned true for each record.
bool read_records(const host::Reader& segment, std::uint64_t limit,
                  const std::function<bool(const net::Message&)>& goes_on) {
  const auto bytes = segment.read(0, std::min(limit, segment.size()));
  for (std::uint64_t offset = 0, frame = 0;;) {
    if (offset + sizeof frame > bytes.size()) return offset >= segment.size();
    std::memcpy(&frame, &bytes[offset], sizeof frame);
    const auto size = frame & ~(0xFFULL << 56U);
    // Zeros with more after them are a hole, and not the log's end.
    if (size == 0) return bytes.find_first_not_of('\0', offset) == bytes.npos;
    if (size > bytes.size() - offset - sizeof frame ||
        !goes_on(net::Message(bytes.substr(offset + sizeof frame, size))))
      return false;
    offset += sizeof frame + size + (frame >> 56U & 7U);
  }
}

// Each segment starts with a checksum record and a metadata record.
void read_wal_head(const host::Reader& segment, Wal& wal) {
  std::uint64_t checksum = 0;
  const bool is_blank = read_records(segment, 32U << 10U, [&](const net::Message& record) {
    const auto type = record.number(1);
    if (type == metadata_record) {
      // The checksum does not cover a record's type, so a second metadata record is another kind whose type was
      // damaged.
      if (wal.identity.member_id != 0 || record.number(2) != record_checksum(checksum, record.view(3)))
        throw Error("the ids are damaged");
      wal.identity = {record.message(3).number(2), record.message(3).number(1)};
    }
    checksum = record.number(2);
    return type != entry_record && (type != snapshot_record || record.message(3).number(1) == 0);
  });
  if (is_blank) wal.kind = Wal::Kind::blank;
}

}  // namespace

Wal read_wal(const host::Files& files, const std::string& folder) {
  const auto names = wal_segments(files, folder);
  if (names.empty()) return {};
  const auto first = files.open(path::join(folder, names.front()));
  Wal wal{Wal::Kind::written};
  try {
    read_wal_head(*first, wal);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    wal.kind = Wal::Kind::damaged;
  }
  if (wal.kind == Wal::Kind::blank && names.size() > 1) wal.kind = Wal::Kind::written;
  if (wal.identity.member_id == 0) wal.kind = Wal::Kind::damaged;
  return wal;
}

std::string wal_fingerprint(const host::Files& files, const std::string& folder) {
  constexpr std::uint64_t piece = 1U << 20U;
  const auto names = wal_segments(files, folder);
  if (names.empty()) return "";
  const auto last = files.open(path::join(folder, names.back()));
  pki::Sha256 hash;
  hash.add(names.back());
  for (std::uint64_t offset = 0; offset < last->size(); offset += piece)
    hash.add(last->read(offset, std::min(piece, last->size() - offset)));
  return hash.finish();
}

bool has_applied_wal(const host::Files& files, const std::string& database, const std::string& folder) {
  const auto names = wal_segments(files, folder);
  std::uint64_t committed = 0;
  const auto note_commit = [&](const net::Message& record) {
    if (record.number(1) == state_record) committed = record.message(3).number(3);
    return true;
  };
  try {
    const auto applied = from_big_endian(Bolt(files, database).value("meta", "consistent_index"));
    return !names.empty() && read_records(*files.open(path::join(folder, names.back())), 256U << 20U, note_commit) &&
           committed != 0 && applied >= committed;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Member> read_stored_members(const host::Files& files, const std::string& path) {
  std::vector<Member> members;
  try {
    Bolt(files, path).for_each("members", [&](std::string_view /*id*/, std::string_view json) {
      if (const auto parsed = doc::parse_json(json)) members.push_back(Member::from_json(*parsed));
    });
  } catch (const Error&) {
    members.clear();
  }
  return members;
}

std::vector<Alarm> read_stored_alarms(const host::Files& files, const std::string& path) {
  std::vector<Alarm> alarms;
  try {
    Bolt(files, path).for_each("alarm", [&](std::string_view key, std::string_view /*nothing*/) {
      const net::Message alarm{std::string(key)};
      alarms.push_back({alarm.number(1), alarm.number(2)});
    });
  } catch (const Error&) {
    alarms.clear();
  }
  return alarms;
}

DataVersions read_stored_versions(const host::Files& files, const std::string& path) {
  try {
    const Bolt database(files, path);
    return {flags::Version::of_cluster(database.value("cluster", "clusterVersion")),
            flags::Version::of_cluster(database.value("meta", "storageVersion"))};
  } catch (const Error&) {
    return {};
  }
}

Contents read_contents(const host::Files& files, const std::string& path, const Strings& keys) {
  const Bolt database(files, path);
  Contents contents;
  for (const auto& key : keys) contents.values[key] = "";
  std::unordered_set<std::size_t> live;
  for_each_row(database, 0, UINT64_MAX, [&](const Change& change) {
    const auto key = change.key();
    const auto hash = std::hash<std::string_view>()(key);
    if (change.is_delete) live.erase(hash);
    if (!change.is_delete && !key.empty()) live.insert(hash);
    if (const auto asked = contents.values.find(key); asked != contents.values.end()) asked->second = change.value();
    contents.largest_change = std::max<std::uint64_t>(contents.largest_change, change.record.size());
  });
  contents.keys = live.size();
  contents.revision = revisions_in(database).last;
  contents.cluster_version = database.value("cluster", "clusterVersion");
  return contents;
}

}  // namespace etcdboot::etcd
