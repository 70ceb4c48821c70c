#include "lib/etcd/rows.hpp"

namespace etcdboot::etcd {

std::string big_endian(std::uint64_t number) {
  std::string bytes(8, '\0');
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, number >>= 8U) *byte = static_cast<char>(number);
  return bytes;
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(0, 8)) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

std::string row_key(const Change& change) {
  return big_endian(change.revision) + '_' + big_endian(change.position) + (change.is_delete ? "t" : "");
}

Revisions revisions_in(const Bolt& database) {
  // etcd finishes a compaction that was only scheduled as soon as it starts.
  const auto compacted = std::max(from_big_endian(database.value("meta", "finishedCompactRev")),
                                  from_big_endian(database.value("meta", "scheduledCompactRev")));
  Revisions revisions{std::max<std::uint64_t>(compacted, 1), std::max<std::uint64_t>(compacted, 1)};
  const auto note = [&](std::string_view key, std::string_view /*record*/) {
    revisions.last = std::max(revisions.last, from_big_endian(key));
  };
  database.for_each("key", note, "\xff");
  return revisions;
}

void for_each_row(const Bolt& database, std::uint64_t first, std::uint64_t last, const OnChange& visit) {
  const auto take = [&](std::string_view key, std::string_view record) {
    const Change change{from_big_endian(key), from_big_endian(key.substr(std::min<std::size_t>(key.size(), 9))),
                        key.size() == 18 && key.ends_with('t'), record};
    if (change.revision >= first && change.revision <= last) visit(change);
  };
  database.for_each("key", take, first == 0 ? "" : big_endian(first));
}

std::string digest_of_last(const Bolt& database) {
  const auto [oldest, last] = revisions_in(database);
  RevisionDigest digest(last);
  if (oldest < last) for_each_row(database, last, last, [&](const Change& change) { digest.add(change); });
  return digest.result();
}

}  // namespace etcdboot::etcd
