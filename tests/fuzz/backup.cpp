#include "lib/backup/compression.hpp"
#include "lib/backup/s3_server.hpp"
#include "lib/cluster/backup_trust.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/fuzz/target.hpp"

// The input is read as each file that a backup involves: a name, a signature, a record, a compressed snapshot, and
// AWS's config.
void fuzz_one(std::string_view input) {
  using namespace etcdboot;
  const std::string bytes(input);
  if (backup::date_and_history(bytes)) must(text::is_printable(bytes) && !text::has(bytes, ".."));
  if (const auto signature = cluster::BackupSignature::verify(bytes, "name")) must(signature->name == "name");
  must(backup::decompressed(backup::compressed(backup::source_of_bytes(bytes), bytes.size()), "it")(bytes.size() + 1) ==
       bytes);
  const auto refused_or = [](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      must(!error.problems().front().fix.empty());
    }
  };
  refused_or([&] {
    const auto record = cluster::BackupRecord::parse(bytes);
    if (record)
      must(cluster::BackupRecord::parse(record->text()).value_or(cluster::BackupRecord()).tag() == record->tag());
  });
  refused_or([&] { backup::decompressed(backup::source_of_bytes(bytes), "it")(backup::piece_size); });
  refused_or([&] {
    test::MemoryDisk disk;
    disk.contents["/config"] = bytes;
    ::setenv("AWS_CONFIG_FILE", "/config", 1);
    const auto server = backup::S3Server::find({"s3://b", "b"}, disk.files, {disk.files, host::real_system()});
    must(text::is_printable(server.url.str()) && backup::is_region(server.region));
  });
}
