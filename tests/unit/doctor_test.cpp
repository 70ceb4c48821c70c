#include <cerrno>

#include "lib/etcd/log.hpp"
#include "phases/doctor/check_cluster.hpp"
#include "phases/status/check.hpp"
#include "tests/unit/heard.hpp"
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
    return findings.empty() ? "" : findings.front().subject + ": " + findings.front().command.str();
  };
  CHECK(verdict({{0, 9, 7}, {0, 9, 7}, {0, 9, 7}}).empty());
  CHECK(verdict({{0, 9, 7}, {5, 9, 8}, {0, 10, 6}}).empty());
  CHECK(verdict({{0, 9, 7}, {0, 9, 8}, {0, 9, 7}}) == "cp2: etcdboot member remove 2");
  CHECK(verdict({{0, 9, 7}, {0, 9, 8}}) == "cluster: ");
}

TEST_CASE("recover is offered only once a majority is known to be gone, and for this node's own cluster") {
  phases::NodeView node;
  node.identity.member_id = 1;
  auto survey = survey_of("3.5.16 down down");
  survey.quorum = Fact::known(false);
  const auto command = [&](const cluster::MemberHealth* listed) {
    const auto problems = phases::find_problems({}, survey, "");
    return phases::beside_own_findings(problems, {}, node, survey, listed).at(0).command.str();
  };
  const auto* own = survey.find(1);
  CHECK(command(own).empty());
  survey.members[1].is_said_empty = true;
  CHECK(command(own).empty());
  survey.members[2].is_said_empty = true;
  CHECK(command(own) == "etcdboot recover");
  CHECK(command(nullptr).empty());
}

TEST_CASE("doctor sends nobody to the node that it has just examined") {
  phases::NodeView node;
  node.identity.member_id = 3;
  auto survey = survey_of("3.5.16 3.5.16 down");
  survey.members.back().member.client_urls = net::parse_urls("https://192.0.2.3:2379");
  const auto fix = [&](const cluster::MemberHealth* listed) {
    const auto problems = phases::find_problems({}, survey, "");
    return phases::beside_own_findings(problems, {}, node, survey, listed).at(0).fix;
  };
  CHECK_HAS(fix(survey.find(3)), "etcd's log on this node");
  CHECK_HAS(fix(nullptr), "run `etcdboot doctor` on cp3");
  survey.members.back().has_certificate_fault = true;
  CHECK_HAS(fix(survey.find(3)), "etcdboot certs renew");
}

TEST_CASE("this host counts as cut off only if it has no route to a member's network") {
  struct FailingClient : net::HttpClient {
    explicit FailingClient(int code) : code(code) {}
    net::Response send(const net::Request& /*request*/) override {
      throw net::TransportError(net::TransportError::Kind::not_sent, "no connection", code);
    }
    int code;
  };
  struct FailingTransport : net::Transport {
    std::unique_ptr<net::HttpClient> client(const net::Tls& /*tls*/) override {
      return std::make_unique<FailingClient>(code);
    }
    std::unique_ptr<Background> serve(const net::Url& /*listener*/, const net::Tls& /*tls*/,
                                      const net::Response& /*reply*/) override {
      return nullptr;
    }
    int code = 0;
  };
  const auto is_cut_off = [](int code) {
    FailingTransport transport;
    transport.code = code;
    Heard heard;
    const net::Network network{transport, real_clock(), all_permissions, heard};
    const auto urls = net::parse_urls("https://192.0.2.1:2379");
    etcd::Client client(network, urls, {}, 0);
    return cluster::take_survey(client, {.remembered = {1, {{1, "cp1", peer_urls_of(1), urls}}}}).is_cut_off();
  };
  CHECK(is_cut_off(ENETUNREACH));
  CHECK(!is_cut_off(EHOSTUNREACH));
}

TEST_CASE("a check that fails is a finding with a fix, its own if it has one") {
  const auto fix_of = [](const Error& error) { return phases::describe_failed_check("the members", error).at(0).fix; };
  CHECK(fix_of(Error("it broke", "mend it")) == "mend it");
  CHECK_HAS(fix_of(Error("it broke")), "again, as the members could not be checked");
}

TEST_CASE("a cause comes before its effects, and a fault before any warning") {
  const auto sorted = phases::worst_first({{ProblemId::disk_space, Severity::warning, "a", ""},
                                           {ProblemId::no_quorum, Severity::guard, "b", ""},
                                           {ProblemId::backup_old, Severity::guard, "c", ""},
                                           {ProblemId::damaged_data, Severity::guard, "d", ""},
                                           {ProblemId::no_quorum, Severity::warning, "b", ""}});
  CHECK(told(sorted) == "DamagedData: \nNoQuorum: \nBackupOld: \nDiskSpace: \n");
}

TEST_CASE("a full disk is not taken for a damaged log") {
  CHECK(etcd::exit_cause_in("failed to save Raft hard state and entries: wal: no space left on device") ==
        etcd::ExitCause::disk_space);
  CHECK(etcd::exit_cause_in("failed to read WAL, cannot be repaired: walpb: crc mismatch") == etcd::ExitCause::wal);
  CHECK(etcd::exit_cause_in("listen tcp 127.0.0.1:2379: bind: address already in use") == etcd::ExitCause::port);
  CHECK(etcd::exit_cause_in("closed etcd server") == etcd::ExitCause::unknown);
}

TEST_CASE("an address that is missing, data that differs and data that is too new are each told apart") {
  using etcd::ExitCause;
  CHECK(etcd::exit_cause_in("listen tcp 192.0.2.9:2380: bind: cannot assign requested address") == ExitCause::address);
  CHECK(etcd::exit_cause_in("discovery failed: 8e9e found data inconsistency with peers") == ExitCause::other_data);
  CHECK(etcd::exit_cause_in(R"(discovery failed: version "3.7.0" is not supported)") == ExitCause::version);
  CHECK(etcd::exit_cause_in("invalid downgrade; server version is not allowed to join when downgrade is enabled") ==
        ExitCause::downgrade);
}

TEST_CASE("a crash of Go's runtime is quoted by its cause, and not by the end of its stacks") {
  const std::string stacks =
      "\n\ngoroutine 1 [running]:\nruntime.throw({0x1, 0x2})\n\t/src/runtime/panic.go:1023 +0x5c\n";
  CHECK(etcd::exit_message("started\nfatal error: out of memory" + stacks) == "fatal error: out of memory");
  CHECK(etcd::exit_message("started\nSIGABRT: abort" + stacks) == "SIGABRT: abort");
}

}  // namespace etcdboot::test
