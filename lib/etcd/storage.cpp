#include "lib/etcd/storage.hpp"

#include <cstring>
#include <unordered_set>

#include "lib/diag/error.hpp"
#include "lib/doc/json.hpp"
#include "lib/etcd/bolt.hpp"
#include "lib/net/protobuf.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::etcd {
namespace {

// A revision starts with its number, in 8 big-endian bytes.
std::uint64_t revision_number(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, 8)) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace

Identity read_wal_identity(const host::Files& files, const std::string& folder) {
  const auto names = files.list(folder);
  const auto* name = first_where(names, [](const std::string& each) { return each.ends_with(".wal"); });
  if (name == nullptr) return {};
  // Each segment starts with a checksum record and a metadata record. A frame is an 8-byte length, whose top byte
  // gives the padding, and then the record.
  constexpr std::uint64_t metadata = 1;
  auto head = host::read_input(files.real(path::join(folder, *name)), 4096);
  for (std::uint64_t frame = 0; head.size() > sizeof frame;) {
    std::memcpy(&frame, head.data(), sizeof frame);
    const auto size = frame & ~(0xFFULL << 56U);
    if (size == 0 || size > head.size() - sizeof frame) break;
    const net::Message record(head.substr(sizeof frame, size));
    if (record.number(1) == metadata) return {record.message(3).number(2), record.message(3).number(1)};
    head.erase(0, sizeof frame + size + (frame >> 56U & 7U));
  }
  return {};
}

std::vector<Member> read_stored_members(const std::string& path) {
  std::vector<Member> members;
  try {
    Bolt(path).for_each("members", [&](std::string_view /*id*/, std::string_view json) {
      if (const auto parsed = doc::parse_json(json)) members.push_back(Member::from_json(*parsed));
    });
  } catch (const Error&) {
    members.clear();
  }
  return members;
}

Contents read_contents(const std::string& path, const std::string& key) {
  const Bolt database(path);
  Contents contents;
  std::unordered_set<std::size_t> live;
  database.for_each("key", [&](std::string_view revision, std::string_view bytes) {
    const net::Message change{std::string(bytes)};
    const bool deletes = revision.size() == 18 && revision.ends_with('t');
    const auto hash = std::hash<std::string_view>()(change.view(1));
    if (deletes) live.erase(hash);
    if (!deletes) live.insert(hash);
    if (change.view(1) == key) contents.value = change.text(5);
    contents.revision = revision_number(revision);
  });
  contents.keys = live.size();
  database.for_each("meta", [&](std::string_view name, std::string_view value) {
    if (name == "finishedCompactRev") contents.revision = std::max(contents.revision, revision_number(value));
  });
  database.for_each("cluster", [&](std::string_view name, std::string_view value) {
    if (name == "clusterVersion") contents.cluster_version = value;
  });
  return contents;
}

}  // namespace etcdboot::etcd
