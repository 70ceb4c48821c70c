#include "lib/cluster/membership.hpp"
#include "lib/node/data.hpp"
#include "lib/node/log.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

// One word a member: its version, "down" or "learner". Ids count from 1.
cluster::Survey survey_of(const std::string& members) {
  cluster::Survey survey{1, true, {}, {}};
  for (const auto& word : text::words(members)) {
    auto& seat = survey.seats.emplace_back();
    seat.member = {survey.seats.size(), "cp" + std::to_string(survey.seats.size()), {}, {}, word == "learner"};
    if (word == "down") seat.fault = "down";
    if (word != "down") seat.status.emplace().version = word;
  }
  return survey;
}

}  // namespace

TEST_CASE("a removal is refused exactly when the rest would have no quorum") {
  const auto verdict = [](const char* members) {
    const auto survey = survey_of(members);
    return error_of([&] { cluster::check_removal(survey, survey.seats.front()); });
  };
  for (const auto* safe : {"3.5.1 3.5.1", "down 3.5.1 3.5.1", "learner 3.5.1", "3.5.1 3.5.1 3.5.1 down"})
    CHECK(verdict(safe).empty());
  CHECK_HAS(verdict("3.5.1 3.5.1 down"), "would break quorum");
  CHECK_HAS(verdict("3.5.1 3.5.1 3.5.1 down down"), "would break quorum");
  CHECK_HAS(verdict("3.5.1 learner"), "last voter");
}

TEST_CASE("a version is judged against all members") {
  const auto fault = [](const char* members, int minor) {
    return cluster::version_fault(survey_of(members), {minor, 0}, 1);
  };
  CHECK(fault("3.4.23 3.5.16", 5).empty());
  CHECK(fault("3.5.26 3.6.5", 6).empty());
  CHECK_HAS(fault("3.5.26 3.4.23", 6), "skip a minor");
  CHECK_HAS(fault("3.5.26 3.5.25", 6), "3.5.26 or later");
  CHECK_HAS(fault("3.5.16 3.5.16", 4), "go back");
  CHECK_HAS(fault("3.4.23 3.4.23 down", 5), "not known while it is down");
}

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
  CHECK(node::fatal_line(log) == "discovery failed: bind: in use");
  CHECK(node::last_line(log) == "bye");
  CHECK(node::fatal_line(prefix + "2026-01-01 00:00:00.0 C | etcdmain: no\n") ==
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
  data.bring_back("1");
  CHECK(root.files.read(data.database()) == "old");
}

}  // namespace etcdboot::test
