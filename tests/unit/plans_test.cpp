// A plan is data, so each is tried here on a view that is written out, with no disk and no etcd.
#include "lib/certs/keys.hpp"
#include "lib/supervisor/static_pod/pod_format.hpp"
#include "phases/apply/plan.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/init/plan.hpp"
#include "phases/join/plan.hpp"
#include "phases/recover/plan.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {
namespace {

certs::TrialCertificates certificates_of_cp1(const pki::Bundle& have = {}) {
  return certs::try_certificates({have, {"/etc/kubernetes/pki", "cp1"}}, some_day);
}

phases::DataView written_data(etcd::Identity identity = {1, 1}) {
  return {"/var/lib/etcd",  "/var/lib/etcd/member/wal", true, true, etcd::Wal{etcd::Wal::Kind::written, identity},
          Fact::known(true)};
}

layers::UserConfig given(const std::string& yaml) {
  layers::UserConfig user;
  if (!yaml.empty()) user.parts.push_back({"/new.yaml", config::read(yaml, "new.yaml", user.diagnostics)});
  user.parts.push_back({layers::command_line_source, {{config::Cluster()}, {config::Node()}}});
  return user;
}

// The member cp1, which runs as the stored config renders it.
phases::NodeView running_cp1() {
  static const auto format = supervisor::make_pod_format();
  phases::NodeView node{format.get(), facts_of_cp1(), some_day};
  node.state = {.member_id = 1, .cluster_id = 1, .layer = node::OwnLayer(), .stored_config = cluster_with("")};
  node.identity = {1, 1};
  node.member = node.installed = Rendered(cluster_with(""), [](render::Inputs& inputs) {
                                   inputs.membership.stage = flags::Stage::seal;
                                 }).plan.member();
  node.state.member = node.member->text();
  node.certificates_dir = "/etc/kubernetes/pki";
  node.certificates = certificates_of_cp1().bundle;
  node.data = written_data();
  return node;
}

// As `survey_of`; those that answer vote, and know their leader.
cluster::Survey led_by(etcd::Id leader, const std::string& members) {
  auto survey = survey_of(members);
  for (auto& health : survey.members) {
    if (!health.status) continue;
    health.member.client_urls = {health.endpoint = {"https", health.member.peer_urls.front().host, 2379}};
    health.presence = cluster::Presence::voting;
    health.status->member_id = health.member.id;
    health.status->leader = leader;
  }
  return survey;
}

constexpr const char* three_voters = "3.5.16 3.5.16 3.5.16";

// cp1 after an apply with nothing new, so that the next has nothing to do.
phases::ChangeView settled(cluster::Survey survey) {
  phases::ChangeView view{.node = running_cp1(), .survey = std::move(survey), .listed_id = 1, .upload = "u1"};
  view.saved_config = view.node.state.stored_config;
  const auto first = phases::render_change(view, given(""));
  view.node.member = view.node.installed = first.rendered.member();
  view.node.state = first.next;
  view.node.state.member = first.rendered.member().text();
  view.saved_layer = first.next.layer;
  return view;
}

phases::ChangePlan apply_plan(const phases::ChangeView& view, const std::string& yaml = "") {
  auto plan = phases::render_change(view, given(yaml));
  REQUIRE(plan.diagnostics.problems.empty());
  phases::add_trust(plan, view.node.certificates, given(yaml));
  append(plan.findings, phases::decide_change(plan, {}, view.node.data));
  plan.certificates = certificates_of_cp1(plan.trusting);
  phases::add_apply_steps(plan);
  return plan;
}

const std::string& new_flag() {
  static const auto yaml = cluster_with("extraArgs: {max-wals: 7}");
  return yaml;
}

}  // namespace

TEST_CASE("an apply with nothing new has no step") {
  const auto plan = apply_plan(settled(led_by(1, three_voters)));
  CHECK((plan.steps.empty() && plan.question.empty() && plan.findings.empty()));
}

TEST_CASE("an apply restarts for a new flag, and a leader hands over first") {
  CHECK(apply_plan(settled(led_by(2, three_voters)), new_flag()).changes() ==
        Strings{"restart cp1 with a new max-wals"});
  const auto plan = apply_plan(settled(led_by(1, three_voters)), new_flag());
  CHECK(plan.changes() == Strings{phases::moving_leadership, "restart cp1 with a new max-wals"});
  CHECK((plan.steps.size() == 1 && plan.question.empty()));
  CHECK(phases::node_after(plan).require_member().settings().get("max-wals") == "7");
}

TEST_CASE("an apply asks before an outage, and is refused where the rest could not carry the cluster") {
  CHECK_HAS(apply_plan(settled(led_by(1, "3.5.16")), new_flag()).question, "Restart it now?");
  CHECK_HAS(told(apply_plan(settled(led_by(1, "3.5.16 3.5.16 down")), new_flag()).findings), "BreaksQuorum");
}

TEST_CASE("an upgrade saves a snapshot in a step before the restart") {
  const auto plan = apply_plan(settled(led_by(2, three_voters)), cluster_with("", "3.5.21-0"));
  REQUIRE(plan.steps.size() == 2);
  CHECK(plan.steps[0].action == phases::ApplyAction::save_snapshot);
  CHECK(plan.steps[1].action == phases::ApplyAction::change_member);
}

TEST_CASE("an apply issues a missing certificate without a restart") {
  auto view = settled(led_by(1, three_voters));
  view.node.certificates[pki::Role::server] = {};
  const auto plan = apply_plan(view);
  CHECK(plan.changes() == Strings{"write new certificates"});
  CHECK((plan.has(phases::ApplyAction::write_certificates) && !plan.changes_member()));
}

TEST_CASE("a timer's turn comes when every voter is well, and the leader's last") {
  phases::SharedView shared{.upload = {.yaml = new_flag()}, .digest = "new"};
  const auto turn = [&](cluster::Survey survey) {
    auto view = settled(std::move(survey));
    view.node.state.stored_config = new_flag();
    view.upload = shared.upload.id();
    return told(phases::check_turn(apply_plan(view), shared, view.upload));
  };
  const auto report = [&](const std::string& digest) {
    for (const etcd::Id id : {1, 2, 3}) shared.reports[id] = cluster::Report{id == 1 ? "old" : digest};
  };
  CHECK_HAS(turn(led_by(2, three_voters)), "cp2 has no report");
  report("old");
  CHECK(turn(led_by(2, three_voters)).empty());
  CHECK_HAS(turn(led_by(1, three_voters)), "the leader goes last");
  CHECK_HAS(turn(led_by(2, "3.5.16 3.5.16 down")), "not every voter is healthy");
  CHECK_HAS(turn(led_by(2, "3.5.16 3.5.16")), "NeedsOutage");
  shared.reports[3] =
      cluster::Report{.config = "old", .attempts = {{cluster::Attempt::Kind::failed, shared.upload.id()}}};
  CHECK_HAS(turn(led_by(2, three_voters)), "it has failed on cp3");
  report("new");
  CHECK(turn(led_by(1, three_voters)).empty());
}

TEST_CASE("a timer takes up only the upload that it has judged") {
  const phases::SharedView shared{.upload = {.yaml = new_flag()}};
  CHECK_HAS(told(phases::check_turn(apply_plan(settled(led_by(2, three_voters))), shared, "u1")),
            "a newer config was just uploaded");
}

namespace {

// cp1 is to join the members of this survey, with an invite.
phases::JoinPlan join_plan(cluster::Survey survey) {
  phases::JoinPlan plan;
  plan.rendered = Rendered(cluster_with("")).plan;
  plan.survey = std::move(survey);
  plan.certificates = certificates_of_cp1();
  plan.has_offered_ca = true;
  return plan;
}

Strings phases_of_steps(const phases::JoinPlan& plan) {
  Strings names;
  for (const auto& step : plan.steps) names.push_back(step.phase);
  return names;
}

}  // namespace

TEST_CASE("a join's steps come in the order of its phases, whatever order they are chosen in") {
  auto plan = join_plan({});
  phases::add_join_steps(plan, {"etcd-join", "control-plane-prepare/certs", "control-plane-prepare/download-certs"});
  CHECK(plan.changes() == Strings{"write /etc/kubernetes/pki/etcd/ca.crt",
                                  "write the certificates in /etc/kubernetes/pki",
                                  "add cp1 as a learner, write /etc/kubernetes/manifests/etcd.yaml, and promote it"});
  CHECK(phases_of_steps(plan) == Strings{"control-plane-prepare", "control-plane-prepare", "etcd-join"});
}

TEST_CASE("a join writes certificates only if they differ, and then also without their phase") {
  auto fresh = join_plan({});
  auto prepared = fresh;
  prepared.on_disk = prepared.certificates.bundle;
  phases::add_join_steps(fresh, {"etcd-join"});
  phases::add_join_steps(prepared, phases::select_phases({}, phases::join_phases()));
  CHECK(fresh.has(phases::JoinAction::write_certificates));
  CHECK(phases_of_steps(prepared) == Strings{"etcd-join"});
}

TEST_CASE("a join removes the dead member in its place only with --replace") {
  auto plan = join_plan(led_by(2, "down 3.5.16 3.5.16"));
  plan.leftovers.in_the_way = written_data();
  const auto planned = [](phases::JoinPlan each) {
    each.partition = phases::sort_members(each, each.rendered.member());
    each.findings = phases::check_join(each);
    phases::add_join_steps(each, {"etcd-join"});
    return each;
  };
  CHECK_HAS(told(planned(plan).findings), "MemberName");
  CHECK(planned(plan).steps.back().names.size() == 1);
  plan.replaces = true;
  const auto replacing = planned(plan);
  CHECK(told(replacing.findings).empty());
  const auto& names = replacing.steps.back().names;
  REQUIRE(names.size() == 3);
  CHECK_HAS(names[0], "remove the member cp1");
  CHECK(names[1] == "set aside the data in /var/lib/etcd/member");
}

TEST_CASE("a restore sets old data aside, and asks only if a member runs on it") {
  const auto planned = [](const phases::NodeView& node, const char* written_by) {
    phases::RestorePlan plan;
    plan.rendered = Rendered(cluster_with("")).plan;
    plan.certificates = certificates_of_cp1(node.certificates);
    phases::SnapshotView snapshot;
    snapshot.contents.cluster_version = written_by;
    snapshot.contents.revision = 42;
    phases::add_restore_steps(plan, node, node.data, snapshot, "about 5 s");
    return plan;
  };
  const auto in_place = planned(running_cp1(), "3.5.0");
  CHECK(in_place.changes() ==
        Strings{"stop etcd", "set aside the data in /var/lib/etcd/member", "start cp1 as a cluster of one"});
  CHECK_HAS(in_place.question, "revision 42");
  CHECK(in_place.findings.empty());

  const auto on_bare_host = planned({}, "3.5.0");
  CHECK(on_bare_host.changes() ==
        Strings{"write the certificates in /etc/kubernetes/pki", "start cp1 as a cluster of one"});
  CHECK(on_bare_host.question.empty());
  CHECK_HAS(told(on_bare_host.findings), "NewCA");
  CHECK_HAS(told(planned({}, "3.6.0").findings), "VersionSkew");
}

TEST_CASE("a recovery is one step that is always asked about") {
  const auto node = running_cp1();
  auto plan = phases::render_recovered(node, given(""), "");
  phases::add_recovery_steps(plan, node);
  CHECK((plan.steps.size() == 1 && plan.changes().size() == 4));
  CHECK_HAS(plan.question, "Make cp1 at https://192.0.2.1:2380 a one-member cluster");
}

TEST_CASE("init journals from the member's start on, and its phases alone change only what differs") {
  using Kind = phases::InitAction::Kind;
  phases::InitView view{.member = Rendered(cluster_with("")).plan.member(), .certificates_dir = "/pki"};
  view.certificate_faults[pki::Role::peer] = pki::is_missing;
  const auto planned = [&](const std::string& only) {
    return phases::plan_init(view, phases::select_phases({only}, phases::init_phases()));
  };
  const auto whole = planned("");
  CHECK(whole.founding == std::vector{Kind::start, Kind::wait, Kind::upload});
  CHECK((whole.changes().front() == "write /pki/etcd/peer.crt" && whole.steps.back().action.kind == Kind::seal));
  CHECK(planned("etcd/local").changes() == Strings{"write /etc/kubernetes/manifests/etcd.yaml"});
  view.installed = view.member;
  for (const auto* only : {"etcd/local", "certs/etcd-ca", "wait"}) CHECK(planned(only).changes().empty());
}

}  // namespace etcdboot::test
