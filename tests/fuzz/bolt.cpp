#include "lib/etcd/bolt.hpp"

#include <bit>

#include "lib/etcd/fold.hpp"
#include "lib/etcd/rows.hpp"
#include "lib/etcd/storage.hpp"
#include "tests/fuzz/etcd_bytes.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

// The keys and values of the buckets that etcdboot reads; nothing if the check finds damage.
std::optional<std::string> checked_entries(const std::string& database) {
  MemoryDisk disk;
  disk.contents["/db"] = database;
  const bool is_whole = succeeds([&] { etcd::Bolt(disk.files, "/db").check(); });
  // A page with overflow is read twice, and the second meta page may have to be looked for.
  must(disk.bytes_asked <= 3 * database.size() + 1024);

  std::string entries;
  for (const auto* bucket : {"alarm", "cluster", "key", "members", "meta"}) {
    const auto start = entries.size();
    const bool is_read = succeeds([&] {
      etcd::Bolt(disk.files, "/db").for_each(bucket, [&](std::string_view key, std::string_view value) {
        must(entries.append(key).append(value).size() - start <= database.size());
      });
    });
    must(is_read || !is_whole);
  }
  must(succeeds([&] { etcd::read_stored_members(disk.files, "/db"); }));
  must(succeeds([&] { etcd::read_stored_alarms(disk.files, "/db"); }));
  succeeds(
      [&] { must(etcd::read_contents(disk.files, "/db", {"/etcdboot/config"}).largest_change < database.size()); });
  return is_whole ? std::optional(entries) : std::nullopt;
}

// If both meta pages are equal, losing either one must give the same entries.
void check_spare_meta(std::string database) {
  const auto size = page_size_of(database);
  if (!std::has_single_bit(size) || size < 512 || 2 * size > database.size()) return;
  const auto meta = database.substr(0, size);
  const std::string lost(size, '\0');
  const auto entries = checked_entries(database.replace(0, 2 * size, meta + lost));
  if (entries) must(checked_entries(database.replace(0, 2 * size, lost + meta)) == entries);
}

// What the fold writes is whole, and has the same keys.
void check_fold(const std::string& database) {
  MemoryDisk disk;
  disk.contents["/db"] = database;
  etcd::Contents before;
  const bool is_folded = succeeds([&] {
    const etcd::Bolt base(disk.files, "/db");
    before = etcd::read_contents(disk.files, "/db");
    etcd::digest_of_last(base);
    const etcd::Fold fold(base, UINT64_MAX, [](const etcd::OnChange& /*visit*/) {}, {});
    fold.write([&](std::string_view bytes) { disk.contents["/folded"] += bytes; });
  });
  if (!is_folded) return;
  must(!etcd::verify_snapshot(disk.files, "/folded", etcd::Checksum::required).digest.empty());
  etcd::Bolt(disk.files, "/folded").check();
  must(etcd::read_contents(disk.files, "/folded").keys == before.keys);
}

}  // namespace
}  // namespace etcdboot::test

// A database, as it is and with its checksums repaired. Time and memory must stay in proportion to its size.
void fuzz_one(std::string_view input) {
  using namespace etcdboot::test;
  const auto repaired = with_meta_checksums(std::string(input));
  if (repaired != input) checked_entries(std::string(input));
  if (!checked_entries(repaired)) return;
  check_spare_meta(repaired);
  if (page_size_of(repaired) % 512 == 0) check_fold(repaired);
}
