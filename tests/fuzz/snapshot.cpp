#include "lib/etcd/snapshot.hpp"

#include "lib/etcd/storage.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/text/encoding.hpp"
#include "tests/fuzz/etcd_bytes.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

namespace etcdboot::test {
namespace {

constexpr auto digest_size = pki::Sha256::size;

// `dice` gives the number of bytes that the server says are left, and then the sizes of the first pieces.
etcd::SnapshotFile download(std::string_view file, std::string_view dice, const host::Files& files) {
  FakeServer server([&](const net::Request& request) {
    const auto send = [&](std::size_t size) {
      request.on_data(snapshot_frame(file.substr(0, size), get_number<std::uint64_t>(dice, 0)));
      file.remove_prefix(std::min(size, file.size()));
    };
    for (const char size : dice.substr(8, 8)) send(static_cast<unsigned char>(size));
    send(file.size() - std::min<std::size_t>(file.size(), static_cast<unsigned char>(dice.back())));
    send(file.size());
    return net::Response{200, "", {{"grpc-status", "0"}}};
  });
  etcd::Client client(server.network(), net::parse_urls("http://127.0.0.1:2379"), {});
  return etcd::save_snapshot(client, files, "/saved", 1s,
                             [](std::uint64_t done, std::uint64_t total) { must(done <= total); });
}

void check_snapshot(const std::string& file, std::string_view dice) {
  const auto digest = file.substr(file.size() - digest_size);
  const bool matches = pki::sha256(file.substr(0, file.size() - digest_size)) == digest;
  const auto must_describe = [&](const etcd::SnapshotFile& found) {
    must(found.size == file.size() && found.sha256 == text::to_hex(pki::sha256(file)));
    must(found.digest == (matches ? text::to_hex(digest) : ""));
  };
  MemoryDisk disk;
  must(succeeds([&] { must_describe(download(file, dice, disk.files)); }) == matches);
  must(disk.files.read("/saved") == (matches ? std::optional(file) : std::nullopt));

  disk.contents["/file"] = file;
  const bool is_whole = matches && file.size() % 512 == digest_size;
  for (const auto checksum : {etcd::Checksum::required, etcd::Checksum::optional}) {
    must(succeeds([&] { must_describe(etcd::verify_snapshot(disk.files, "/file", checksum)); }) ==
         (is_whole || (checksum == etcd::Checksum::optional && file.size() % 512 == 0)));
  }
  if (is_whole) must(etcd::read_contents(disk.files, "/file", {"/etcdboot/config"}).keys <= file.size() / 16);
}

}  // namespace
}  // namespace etcdboot::test

// A snapshot, as it is and with its checksums repaired. Its own last bytes say how it is cut up for its download.
void fuzz_one(std::string_view input) {
  using namespace etcdboot::test;
  if (input.size() < digest_size) return;
  const auto dice = input.substr(input.size() - digest_size);
  const auto database = with_meta_checksums(std::string(input.substr(0, input.size() / 512 * 512)));
  succeeds([&] { check_snapshot(std::string(input), dice); });
  check_snapshot(database + etcdboot::pki::sha256(database), dice);
}
