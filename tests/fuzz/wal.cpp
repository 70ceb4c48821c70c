#include "lib/etcd/crc.hpp"
#include "lib/etcd/storage.hpp"
#include "tests/fuzz/etcd_bytes.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

etcd::Wal wal_of(const Strings& segments) {
  MemoryDisk disk;
  for (const auto& segment : segments) disk.contents["/wal/" + std::to_string(disk.contents.size()) + ".wal"] = segment;
  etcd::Wal wal;
  must(succeeds([&] { wal = etcd::read_wal(disk.files, "/wal"); }));
  return wal;
}

// The records up to the first that cannot be read, each with its right checksum plus `error`.
std::string with_record_checksums(std::string_view segment, std::uint32_t error) {
  constexpr std::uint64_t checksum_record = 4;
  std::string rewritten;
  succeeds([&] {
    for (std::uint64_t offset = 0, checksum = 0;;) {
      const auto frame = get_number<std::uint64_t>(segment, offset);
      const auto size = frame << 8U >> 8U;
      if (size == 0 || size > segment.size() - offset - 8) return;
      const net::Message record(std::string(segment.substr(offset + 8, size)));
      checksum = record.number(1) == checksum_record
                     ? record.number(2)
                     : std::uint64_t{etcd::record_checksum(checksum, record.view(3)) + error};
      rewritten += wal_frame(record.number(1), checksum, record.view(3));
      offset += 8 + size + (frame >> 56U & 7U);
    }
  });
  return rewritten;
}

// A blank log may be set aside without asking, so a log with an entry must never count as blank.
void check_segment(const std::string& segment) {
  using Kind = etcd::Wal::Kind;
  const auto wal = wal_of({segment});
  must(wal.kind == Kind::damaged || (wal.kind != Kind::none && wal.identity.member_id != 0));
  if (wal.kind != Kind::blank) return;
  must(wal_of({segment, ""}).may_hold_history());
  const auto entry = wal_frame(2, 0, net::MessageWriter().number(2, 1).number(3, 1).bytes());
  if (segment.size() < 16'000) must(wal_of({segment + std::string(16, '\0') + entry}).may_hold_history());
}

}  // namespace
}  // namespace etcdboot::test

// A log's first segment: as it is, with its checksums repaired, and with all of them wrong.
void fuzz_one(std::string_view input) {
  using namespace etcdboot::test;
  check_segment(std::string(input));
  check_segment(with_record_checksums(input, 0));
  must(wal_of({with_record_checksums(input, 1)}).identity.member_id == 0);
}
