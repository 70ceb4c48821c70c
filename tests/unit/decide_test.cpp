// The decisions are pure, so each is tried here on views that are written out.
#include "lib/certs/keys.hpp"
#include "lib/certs/rollback.hpp"
#include "lib/pki/issue.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/founders.hpp"
#include "phases/engine/unfinished.hpp"
#include "phases/recover/plan.hpp"
#include "phases/restore/plan.hpp"
#include "phases/status/check.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

using phases::Intent;
using phases::Progress;
using phases::Settlement;

// The peer port of member `id`, which lists the members from `first` to `last`.
phases::PeerView peer_listing(std::size_t id, std::size_t first, std::size_t last) {
  phases::PeerView peer{{peer_urls_of(id).front()}};
  peer.answer.list.cluster_id = 1;
  for (auto listed = first; listed <= last; ++listed)
    peer.answer.list.members.push_back({listed, "cp", peer_urls_of(listed), {}, false});
  return peer;
}

}  // namespace

TEST_CASE("a removal is refused exactly when the rest would have no quorum") {
  const auto verdict = [](const char* members) {
    const auto survey = survey_of(members);
    return told(phases::check_removal(survey, survey.members.front()));
  };
  for (const auto* safe : {"3.5.1 3.5.1", "down 3.5.1 3.5.1", "learner 3.5.1", "3.5.1 3.5.1 3.5.1 down"})
    CHECK(verdict(safe).empty());
  CHECK_HAS(verdict("3.5.1 3.5.1 down"), "BreaksQuorum");
  CHECK_HAS(verdict("3.5.1 3.5.1 3.5.1 down down"), "BreaksQuorum");
  CHECK_HAS(verdict("3.5.1 learner"), "LastVoter");
}

TEST_CASE("a quorum that is not known is neither there nor lost") {
  auto survey = survey_of("down down down");
  survey.source = cluster::ListSource::memory;
  survey.quorum = Fact::unknown("certificate has expired");
  CHECK_HAS(told(phases::check_quorum(survey)), "QuorumUnknown");
  phases::PeerView hidden{{peer_urls_of(2).front(), "certificate has expired", true, true}};
  CHECK_HAS(told(phases::check_quorum_is_lost(survey, 1, {hidden})), "QuorumUnknown");
}

TEST_CASE("a recovery needs the majority to be gone, and no rival") {
  auto survey = survey_of("down down down");
  survey.source = cluster::ListSource::member;
  survey.quorum = Fact::known(false);
  const auto verdict = [&](const std::vector<phases::PeerView>& others) {
    return told(phases::check_quorum_is_lost(survey, 1, others));
  };
  CHECK(verdict({}).empty());
  CHECK(verdict({peer_listing(2, 1, 3)}).empty());
  CHECK_HAS(verdict({peer_listing(2, 1, 3), peer_listing(3, 1, 3)}), "MajorityAlive");
  CHECK_HAS(verdict({peer_listing(2, 2, 2)}), "HasQuorum");
  phases::PeerView rival{{peer_urls_of(2).front()}};
  rival.answer.announcement = {etcd::Announcement::Kind::recovering, 2};
  CHECK_HAS(verdict({rival}), "OtherRecovery");
  auto refounded = peer_listing(2, 2, 2);
  refounded.answer.list.cluster_id = 2;
  CHECK_HAS(verdict({refounded}), "SecondCluster");
}

TEST_CASE("an old member stops a restore on either of its ports") {
  const etcd::PeerAnswer answering{peer_urls_of(2).front()};
  const etcd::PeerAnswer blocked{peer_urls_of(2).front(), "timed out"};
  const auto serving = net::parse_urls("https://192.0.2.2:2379");
  CHECK(phases::check_old_members({}, {}, {blocked}, {}).empty());
  CHECK_HAS(told(phases::check_old_members({}, {}, {answering}, {})), "192.0.2.2:2380");
  CHECK_HAS(told(phases::check_old_members({}, {}, {blocked}, serving)), "192.0.2.2:2379");
  CHECK(phases::check_old_members({}, {}, {answering}, serving).size() == 1);
}

TEST_CASE("other members than the founders are a check, which an unknown name does not fail") {
  const auto verdict = [](const char* members) {
    return phases::check_founders(net::parse_urls(members), peer_urls_of(1), {});
  };
  CHECK(verdict("https://192.0.2.1:2380").empty());
  CHECK(verdict("https://cp1.example:2380").empty());
  const auto findings = verdict("https://192.0.2.1:2380,https://192.0.2.2:2380");
  REQUIRE(findings.size() == 1);
  CHECK(findings.front().severity == Severity::check);
}

TEST_CASE("status names a way on for a member that is not healthy") {
  auto survey = survey_of("3.5.16 3.5.16 down");
  auto& third = survey.members.back();
  const auto advice = [&] { return phases::find_problems({}, survey, "").at(0).fix; };
  third.member.name = "";
  CHECK_HAS(advice(), "etcdboot init");
  third.member.name = "cp3";
  third.member.client_urls = net::parse_urls("https://192.0.2.3:2379");
  CHECK_HAS(advice(), "etcdboot member remove 3");
  third.has_certificate_fault = true;
  CHECK_HAS(advice(), "etcdboot certs renew");
  third.is_network_unreachable = true;
  CHECK_HAS(advice(), "`ip route` here; if it is lost for good, run `etcdboot member remove 3`");
}

TEST_CASE("status warns of a learner that no join will promote") {
  phases::NodeView node;
  node.identity.member_id = 2;
  CHECK_HAS(told(phases::find_warnings(node, survey_of("3.5.16 learner"), {})), "Learner");
  CHECK(phases::find_warnings(node, survey_of("3.5.16 3.5.16"), {}).empty());
}

TEST_CASE("unfinished work is undone before its point of no return, and finished after it") {
  node::JoinRecord join;
  join.inputs = "digest";
  const std::vector<node::Journal> journals{node::InitRecord(),  node::SealRecord(),    join,
                                            node::ApplyRecord(), node::RestoreRecord(), node::ResetRecord()};
  for (const auto& journal : journals) {
    INFO(node::command_of(journal));
    CHECK(phases::decide_settlement(journal, Progress::undoable, {"defrag"}) == Settlement::undo);
    CHECK(phases::decide_settlement(journal, Progress::committed, {"defrag"}) == Settlement::finish);
    CHECK(phases::decide_settlement(journal, Progress::superseded, {"defrag"}) == Settlement::drop);
    CHECK(phases::decide_settlement(journal, Progress::committed,
                                    {"reset", Intent::Reach::node, phases::OnUnfinished::discard}) ==
          Settlement::hand_over);
  }
  const auto rerun = [&](const char* inputs) {
    return phases::decide_settlement(join, Progress::undoable,
                                     {"join", Intent::Reach::node, phases::OnUnfinished::settle_or_refuse, inputs});
  };
  CHECK(rerun("digest") == Settlement::finish);
  CHECK(rerun("another") == Settlement::undo);
  join.stage = node::JoinRecord::Stage::undoing;
  CHECK(rerun("digest") == Settlement::undo);
}

TEST_CASE("a rollback keeps a certificate that was renewed since, or whose forerunner has expired") {
  const pki::Needs needs{"/pki", "cp1", "ECDSA-P256", 24h, 48h, {"192.0.2.1"}, {"192.0.2.1"}};
  const auto renewed = [](pki::Bundle bundle) {
    auto& peer = bundle[pki::Role::peer];
    peer.certificate = pki::renew(peer.certificate, pki::Signer::of(bundle[pki::Role::ca]), some_day, 40h);
    return bundle;
  };
  const auto first = certs::make_certificates(certs::CertificateOrder{{}, needs}, some_day).bundle;
  const auto second = renewed(first);
  const auto replaced = certs::replaced_certificates(first, second);
  CHECK(replaced.old[pki::Role::ca].key.empty());
  CHECK(certs::certificates_to_put_back(replaced, second, some_day)[pki::Role::peer] == first[pki::Role::peer]);
  CHECK(certs::certificates_to_put_back(replaced, renewed(second), some_day) == pki::Bundle());
  CHECK(certs::certificates_to_put_back(replaced, second, some_day + 100'000) == pki::Bundle());
}

}  // namespace etcdboot::test
