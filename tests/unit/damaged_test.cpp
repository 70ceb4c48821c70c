#include <fmt/core.h>

#include "lib/backup/s3.hpp"
#include "lib/doc/json.hpp"
#include "lib/doc/yaml.hpp"
#include "lib/etcd/bolt.hpp"
#include "lib/etcd/snapshot.hpp"
#include "lib/etcd/storage.hpp"
#include "lib/net/dns.hpp"
#include "lib/node/journal.hpp"
#include "lib/pki/issue.hpp"
#include "tests/fuzz/etcd_bytes.hpp"
#include "tests/fuzz/fake_server.hpp"
#include "tests/fuzz/memory_disk.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

const host::Files& seed_files() {
  static const host::Files files(host::real_disk(), TESTDATA "/fuzz");
  return files;
}

std::string seed(const std::string& name) { return seed_files().read(name).value_or(""); }

etcd::Wal wal_in(const std::string& segment) {
  MemoryDisk disk;
  disk.contents["/wal/0.wal"] = segment;
  return etcd::read_wal(disk.files, "/wal");
}

enum class Values { separate, overlapping };

/// A leaf page whose entries have empty keys and this value.
std::string leaf_of(std::size_t count, const std::string& value, Values values) {
  const bool overlap = values == Values::overlapping;
  auto page = std::string(8, '\0') + bytes_of<std::uint16_t>(2) + bytes_of<std::uint16_t>(count) + std::string(4, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    const auto distance = (count - i) * 16 + (overlap ? 0 : i * value.size());
    for (const auto field : {std::size_t{0}, distance, std::size_t{0}, value.size()})
      page += bytes_of<std::uint32_t>(field);
  }
  for (std::size_t i = 0; i < (overlap ? 1 : count); ++i) page += value;
  return page;
}

/// A database with pages of 4 kB, and with `root` for its root page.
std::string database_with_root(const std::string& root) {
  auto database = seed("bolt/usual-pages-3.5");
  for (const std::size_t meta : {0, 4096}) database.replace(meta + 32, 8, bytes_of<std::uint64_t>(2));
  return with_meta_checksums(database.replace(8192, root.size(), root));
}

}  // namespace

TEST_CASE("the fuzzers' seeds open") {
  for (const auto* name : {"/bolt/alarm-3.4", "/bolt/alarm-3.5", "/snapshot/etcd-3.4", "/snapshot/etcd-3.5"}) {
    INFO(name);
    const bool is_snapshot = text::has(name, "snapshot");
    CHECK(etcd::verify_snapshot(seed_files(), name, is_snapshot ? etcd::Checksum::required : etcd::Checksum::optional)
              .digest.empty() != is_snapshot);
    CHECK(error_of([&] { etcd::Bolt(seed_files(), name).check(); }).empty());
    CHECK(etcd::read_contents(seed_files(), name).keys >= 10);
    CHECK(etcd::read_stored_members(seed_files(), name).size() == 1);
    CHECK(etcd::read_stored_alarms(seed_files(), name).empty() == is_snapshot);
  }
  for (const auto& name : seed_files().list("/wal")) {
    INFO(name);
    const auto wal = wal_in(seed("wal/" + name));
    CHECK(wal.kind == (name.starts_with("wiped") ? etcd::Wal::Kind::blank : etcd::Wal::Kind::written));
  }
  for (const auto& name : seed_files().list("/journal")) {
    MemoryDisk disk;
    disk.contents["/var/lib/etcdboot/journal.json"] = seed("journal/" + name);
    CHECK(error_of([&] { node::load_journal(disk.files); }).empty());
  }
  for (const auto* name : {"config/unit", "config/backup"}) {
    const auto problems = Rendered(seed(name), [](render::Inputs& inputs) { inputs.may_be_elsewhere = true; }).problems;
    INFO(problems);
    CHECK(problems.empty());
  }
  const std::map<std::string, std::string> patches{{"strategic", "etcd.yaml"},   {"directives", "etcd.yaml"},
                                                   {"merge", "etcd+merge.yaml"}, {"json", "etcd+json.yaml"},
                                                   {"copies", "etcd+json.yaml"}, {"adopted", "etcd-adopted.yaml"}};
  for (const auto& patch : patches) {
    const auto add = [&](render::Inputs& inputs) {
      inputs.patches.push_back({patch.second, seed("patch/" + patch.first)});
    };
    const auto problems = Rendered("kind: ClusterConfiguration", add).problems;
    INFO(problems);
    CHECK(problems.empty());
  }
  CHECK(net::parse_srv_reply(seed("srv/compressed-names"), "https").size() == 2);
}

TEST_CASE("a database opens without its first meta page, as it does in etcd") {
  for (const auto* name : {"bolt/usual-pages-3.5", "bolt/alarm-3.4"}) {
    MemoryDisk disk;
    auto& database = disk.contents["/db"] = seed(name);
    const auto page_size = page_size_of(database);
    database.replace(0, 512, 512, '\0');
    CHECK(etcd::read_stored_members(disk.files, "/db").size() == 1);
    database.replace(page_size, 512, 512, '\0');
    CHECK_HAS(error_of([&] { etcd::Bolt(disk.files, "/db").check(); }), "not a whole etcd database");
  }
}

TEST_CASE("the check of a database takes time and memory in proportion to its size") {
  MemoryDisk disk;
  const auto check = [&](const std::string& root) {
    disk.contents["/db"] = database_with_root(root);
    return error_of([&] { etcd::Bolt(disk.files, "/db").check(); });
  };
  const auto bucket = std::string(16, '\0') + leaf_of(0, "", Values::separate);
  CHECK(check(leaf_of(80, bucket, Values::separate)).empty());
  CHECK(disk.bytes_asked < disk.contents["/db"].size());
  CHECK_HAS(check(leaf_of(80, bucket, Values::overlapping)), "not a whole etcd database");
  // Each bucket has the root for its page.
  CHECK_HAS(check(leaf_of(80, bytes_of<std::uint64_t>(2) + std::string(8, '\0'), Values::separate)),
            "not a whole etcd database");
}

TEST_CASE("no flipped bit gives a WAL other ids") {
  for (const auto* name : {"wal/founder-3.4", "wal/later-segment-3.5"}) {
    const auto sound = wal_in(seed(name)).identity;
    std::size_t misread = 0;
    for (std::size_t bit = 0; bit < 8 * 80; ++bit) {
      auto segment = seed(name);
      segment.at(bit / 8) = static_cast<char>(segment.at(bit / 8) ^ 1 << bit % 8);
      const auto wal = wal_in(segment);
      const bool is_same = wal.identity.member_id == sound.member_id && wal.identity.cluster_id == sound.cluster_id;
      if (!is_same && (wal.kind != etcd::Wal::Kind::damaged || wal.identity.member_id != 0)) ++misread;
    }
    CHECK(misread == 0);
  }
}

TEST_CASE("a WAL with a hole before its entries is not blank") {
  auto segment = seed("wal/founder-3.5");
  const auto first_entry = segment.find("\x08\x02\x10") - 8;
  CHECK(wal_in(segment.substr(0, first_entry) + std::string(512, '\0')).kind == etcd::Wal::Kind::blank);
  CHECK(wal_in(segment.replace(first_entry, 8, 8, '\0')).may_hold_history());
}

TEST_CASE("a database has applied its WAL only if that ends cleanly, and commits nothing later") {
  const auto has_applied = [](const std::string& last_segment, const std::string& database = "bolt/usual-pages-3.5") {
    MemoryDisk disk;
    disk.contents = {{"/db", seed(database)}, {"/wal/0.wal", seed("wal/founder-3.5")}, {"/wal/1.wal", last_segment}};
    return etcd::has_applied_wal(disk.files, "/db", "/wal");
  };
  const auto commits = [](std::uint64_t index) {
    return wal_frame(3, 0, net::MessageWriter().number(3, index).bytes());
  };
  const auto entry = wal_frame(2, 0, "an entry that is not committed");
  const std::string room(64, '\0');
  CHECK(has_applied(commits(1) + entry + room));
  CHECK_FALSE(has_applied(commits(1) + commits(1'000'000) + room));
  CHECK_FALSE(has_applied(entry + room));
  CHECK_FALSE(has_applied(commits(1) + room + commits(1'000'000)));
  CHECK_FALSE(has_applied(commits(1) + entry.substr(0, 20)));
  CHECK_FALSE(has_applied(commits(1) + room, "wal/founder-3.5"));
}

TEST_CASE("a snapshot's progress stays within its total, whatever the server says is left") {
  const auto file = seed("snapshot/etcd-3.5");
  FakeServer server([&](const net::Request& request) {
    request.on_data(snapshot_frame(file, UINT64_MAX));
    return net::Response{200, "", {{"grpc-status", "0"}}};
  });
  etcd::Client client(server.network(), net::parse_urls("http://127.0.0.1:2379"), {});
  std::uint64_t shown = 0;
  etcd::stream_snapshot(
      client, [](std::string_view /*bytes*/) {}, 1s,
      [&](std::uint64_t /*done*/, std::uint64_t total) { shown = total; });
  CHECK(shown == file.size());
}

TEST_CASE("a journal with a damaged stage, id, stamp or peer URL is not taken for other work") {
  const auto error_with = [](const char* name, const char* key, const doc::Value& value) {
    auto json = doc::parse_json(seed("journal/" + std::string(name))).value_or(doc::Value());
    json.slot(key) = value;
    MemoryDisk disk;
    disk.contents["/var/lib/etcdboot/journal.json"] = doc::to_json(json);
    return error_of([&] { node::load_journal(disk.files); });
  };
  CHECK_HAS(error_with("seal", "stage", "sealinf"), "journal.json is damaged");
  CHECK_HAS(error_with("leave", "stage", ""), "journal.json is damaged");
  CHECK_HAS(error_with("join", "memberId", "a7ff1fbf359cc0ag"), "journal.json is damaged");
  CHECK_HAS(error_with("leave", "stamp", "20270115T08/000Z"), "journal.json is damaged");
  CHECK_HAS(error_with("recover", "stamp", std::string("2027\0", 5)), "journal.json is damaged");
  CHECK_HAS(error_with("change", "oldPeerURLs", Strings{"httpr://192.0.2.1:2380"}), "journal.json is damaged");
}

TEST_CASE("a patch cannot copy or move a pod beyond all bounds") {
  const auto error_in = [](const std::string& patch) {
    return Rendered(cluster_with(""),
                    [&](render::Inputs& inputs) {
                      inputs.patches.push_back({"etcd+json.yaml", patch});
                    })
        .problems;
  };
  std::string doubling;
  for (int i = 0; i < 40; ++i) doubling += fmt::format("---\n[{{op: copy, from: /x, path: /x/{}}}]\n", i);
  const auto starting_with = [&](const std::string& text) {
    return "[{op: add, path: /x, value: {a: " + text + "}}]\n" + doubling;
  };
  CHECK_HAS(error_in(starting_with("[" + text::join(Strings(1000, "1"), ",") + "]")), "more than 50000 values or 4 MB");
  CHECK_HAS(error_in(starting_with(std::string(100'000, 'a'))), "more than 50000 values or 4 MB");
  CHECK(error_in(text::join(Strings(9, "- {op: copy, from: /metadata/name, path: /metadata/labels/a}\n"), "")).empty());
  CHECK_HAS(error_in(text::join(Strings(1000, "- {op: copy, from: /spec, path: /x}\n"), "")), "more than 50000 values");

  // Each round moves the whole value to the bottom of 90 new nested lists.
  const auto lists = std::string(90, '[') + std::string(90, ']');
  std::string deepening = "- {op: add, path: /x, value: 1}\n";
  for (int i = 0; i < 1000; ++i) {
    deepening += fmt::format("- {{op: add, path: /y, value: {}}}\n- {{op: move, from: /x, path: /y/{}}}\n", lists,
                             text::join(Strings(90, "0"), "/"));
    deepening += "- {op: move, from: /y, path: /x}\n";
  }
  CHECK_HAS(error_in(deepening), "fails: values are nested too deep");
}

TEST_CASE("a key of any length reads back from YAML") {
  using doc::Value;
  for (const std::size_t size : {1000, 1001, 1025, 5000}) {
    const std::string key(size, 'k');
    for (const auto& value : {Value("text"), Value(Strings{"a", "b"}), Value::map({{"a", 1}, {key, 2}})}) {
      const auto map = Value::map({{key, value}, {"z", 1}});
      const auto tree = Value::map({{"list", Value::list({map, map})}, {"map", map}});
      CHECK(doc::read_yaml(doc::to_yaml(tree), "").at(0) == tree);
    }
  }
}

TEST_CASE("a revocation list takes only serial numbers") {
  const auto key = pki::make_key("ECDSA-P256");
  const auto signer = pki::Signer::of({pki::make_authority(key, some_day, 24h), key});
  const auto error_with = [&](const char* serial) {
    return error_of([&] { pki::revocation_list({serial}, signer, some_day); });
  };
  for (const auto* serial : {"", "-", "g1", "12g4"}) CHECK_HAS(error_with(serial), "it is no serial number");
  for (const auto* serial : {"0", "5793cb9e", "-5"}) CHECK(error_with(serial).empty());
}

}  // namespace etcdboot::test
