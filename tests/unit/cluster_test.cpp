#include "lib/etcd/failure.hpp"
#include "lib/etcd/log.hpp"
#include "lib/node/data.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("etcd's errors are told apart by their text") {
  CHECK(etcd::classify(9, "etcdserver: can only promote a learner member which is in sync with leader") ==
        etcd::Cause::not_in_sync);
  CHECK(etcd::classify(9, "etcdserver: can only promote a learner member") == etcd::Cause::already_voter);
  CHECK(etcd::classify(14, "etcdserver: request timed out, possibly due to connection lost") ==
        etcd::Cause::unknown_outcome);
  CHECK(etcd::classify(14, "etcdserver: leader changed") == etcd::Cause::unknown_outcome);
  CHECK(etcd::classify(3, "etcdserver: given member URLs are invalid") == etcd::Cause::other);
}

TEST_CASE("the fatal line is found among the others") {
  const std::string prefix = "2026-01-01T00:00:00Z stderr F ";
  const auto log = prefix + R"({"level":"info","msg":"starting"})" + "\n" + prefix +
                   R"({"level":"fatal","msg":"discovery failed","error":"bind: in use"})" + "\n" + prefix + "bye\n";
  CHECK(etcd::fatal_line(log) == "discovery failed: bind: in use");
  CHECK(etcd::last_line(log) == "bye");
  CHECK(etcd::says_wal_damaged("discovery failed: walpb: crc mismatch"));
  CHECK_FALSE(etcd::says_wal_damaged("open /data/member/wal: no space left on device"));
  CHECK(etcd::fatal_line(prefix + "2026-01-01 00:00:00.0 C | etcdmain: no\n") ==
        "2026-01-01 00:00:00.0 C | etcdmain: no");
}

TEST_CASE("data is set aside inside its directory, and can be brought back") {
  const TemporaryRoot root;
  const node::Data data(root.files, Rendered(cluster_with("extraArgs: {wal-dir: /wal/etcd}")).plan.manifest);
  root.files.write("/var/lib/etcd/member/snap/db", "old");
  root.files.write("/wal/etcd/0.wal", "old");
  const Strings moved{"/var/lib/etcd/member.aside-1", "/wal/etcd.aside-1"};
  CHECK(data.set_aside("1") == moved);
  CHECK(data.set_aside("1") == moved);
  CHECK_FALSE(data.exists());
  root.files.write("/var/lib/etcd/member/snap/db", "newer");
  CHECK(data.bring_back("1", "2") == Strings{"/var/lib/etcd/member.aside-2"});
  CHECK(data.bring_back("1", "3").empty());
  CHECK(root.files.read(data.database()) == "old");
  CHECK(root.files.read("/var/lib/etcd/member.aside-2/snap/db") == "newer");
}

TEST_CASE("files refuse every change that the run is not allowed") {
  const TemporaryRoot root;
  root.files.write("/a", "old");
  const Permissions none;
  const host::Files files(host::real_disk(), root.files.real("/"), none);
  CHECK_THROWS_AS(files.write("/a", "new"), std::logic_error);
  CHECK_THROWS_AS(files.remove("/a"), std::logic_error);
  CHECK_THROWS_AS(files.remove_tree("/a"), std::logic_error);
  CHECK_THROWS_AS(files.rename("/a", "/b"), std::logic_error);
  CHECK_THROWS_AS(files.link("/b", "a"), std::logic_error);
  CHECK(files.read("/a") == "old");
  CHECK_FALSE(files.exists("/b"));
}

}  // namespace etcdboot::test
