#include "lib/etcd/log.hpp"
#include "phases/doctor/check_cluster.hpp"
#include "phases/status/check.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

TEST_CASE("a release with a known fault is named, and fails only where writes go missing in silence") {
  const auto severities = [](const char* version) {
    std::vector<Severity> found;
    for (const auto& each : phases::diagnose_members(survey_of(version), {})) found.push_back(each.severity);
    return found;
  };
  for (const auto* version : {"3.5.0", "3.5.2"}) CHECK(severities(version) == std::vector{Severity::guard});
  for (const auto* version : {"3.3.27", "3.4.20", "3.5.3", "3.5.5"})
    CHECK(severities(version) == std::vector{Severity::warning});
  for (const auto* version : {"3.4.21", "3.5.6", "3.6.0", "down"}) CHECK(severities(version).empty());
}

TEST_CASE("only a majority's hash, of the same span, says whose data is wrong") {
  const auto verdict = [](const std::vector<etcd::Hash>& each) {
    std::map<etcd::Id, etcd::Hash> hashes;
    for (const auto& hash : each) hashes.emplace(hashes.size() + 1, hash);
    const auto findings = phases::diagnose_hashes(survey_of("3.5.6 3.5.6 3.5.6"), hashes);
    return findings.empty() ? "" : findings.front().subject + ": " + findings.front().command;
  };
  CHECK(verdict({{0, 9, 7}, {0, 9, 7}, {0, 9, 7}}).empty());
  CHECK(verdict({{0, 9, 7}, {5, 9, 8}, {0, 10, 6}}).empty());
  CHECK(verdict({{0, 9, 7}, {0, 9, 8}, {0, 9, 7}}) == "cp2: etcdboot member remove 2");
  CHECK(verdict({{0, 9, 7}, {0, 9, 8}}) == "cluster: ");
}

TEST_CASE("a database near its quota is defragmented if that helps, and else gets a larger one") {
  const auto advice = [](std::uint64_t size, std::uint64_t in_use) {
    auto survey = survey_of("3.5.6");
    survey.members.front().status = etcd::Status{.version = "3.5.6", .database_size = size, .database_in_use = in_use};
    const auto findings = phases::diagnose_members(survey, {{1, etcd::Metrics{1000}}});
    return findings.empty() ? ""
                            : findings.front().command + (findings.front().severity == Severity::warning ? "" : "!");
  };
  CHECK(advice(799, 799).empty());
  CHECK(advice(800, 100) == "etcdboot defrag");
  CHECK(advice(950, 100) == "etcdboot defrag!");
  CHECK_HAS(advice(800, 790), "quota-backend-bytes=2000");
}

TEST_CASE("recover is offered only once a majority is known to be gone, and for this node's own cluster") {
  phases::NodeView node;
  node.identity.member_id = 1;
  auto survey = survey_of("3.5.16 down down");
  survey.quorum = Fact::known(false);
  const auto command = [&](bool is_own_cluster) {
    const auto problems = phases::find_problems({}, survey, "");
    return phases::beside_own_findings(problems, {}, node, survey, is_own_cluster).at(0).command;
  };
  CHECK(command(true).empty());
  survey.members[1].is_said_empty = true;
  CHECK(command(true).empty());
  survey.members[2].is_said_empty = true;
  CHECK(command(true) == "etcdboot recover");
  CHECK(command(false).empty());
}

TEST_CASE("doctor sends nobody to the node that it has just examined") {
  phases::NodeView node;
  node.identity.member_id = 3;
  auto survey = survey_of("3.5.16 3.5.16 down");
  survey.members.back().member.client_urls = net::parse_urls("https://192.0.2.3:2379");
  const auto fix = [&](bool is_own_cluster) {
    const auto problems = phases::find_problems({}, survey, "");
    return phases::beside_own_findings(problems, {}, node, survey, is_own_cluster).at(0).fix;
  };
  CHECK_HAS(fix(true), "etcd's log on this node");
  CHECK_HAS(fix(false), "run `etcdboot doctor` on cp3");
}

TEST_CASE("a check that fails is a finding with a fix, its own if it has one") {
  const auto fix_of = [](const Error& error) { return phases::describe_failed_check("the members", error).at(0).fix; };
  CHECK(fix_of(Error("it broke", "mend it")) == "mend it");
  CHECK_HAS(fix_of(Error("it broke")), "again, as the members could not be checked");
}

TEST_CASE("a cause comes before its effects, and a fault before any warning") {
  const auto sorted = phases::worst_first({{"DiskSpace", Severity::warning, "a", ""},
                                           {"NoQuorum", Severity::guard, "b", ""},
                                           {"BackupOld", Severity::guard, "c", ""},
                                           {"DamagedData", Severity::guard, "d", ""},
                                           {"NoQuorum", Severity::warning, "b", ""}});
  CHECK(told(sorted) == "DamagedData: \nNoQuorum: \nBackupOld: \nDiskSpace: \n");
}

TEST_CASE("a full disk is not taken for a damaged log") {
  CHECK(etcd::blame_in("failed to save Raft hard state and entries: wal: no space left on device") ==
        etcd::Blame::disk_space);
  CHECK(etcd::blame_in("failed to read WAL, cannot be repaired: walpb: crc mismatch") == etcd::Blame::wal);
  CHECK(etcd::blame_in("listen tcp 127.0.0.1:2379: bind: address already in use") == etcd::Blame::port);
  CHECK(etcd::blame_in("closed etcd server") == etcd::Blame::nothing_known);
}

}  // namespace etcdboot::test
