#include "phases/adopt/adopt.hpp"
#include "phases/adopt/check.hpp"
#include "phases/adopt/operation.hpp"
#include "phases/adopt/plan.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/checks/room.hpp"
#include "phases/views/host.hpp"

namespace etcdboot::phases {
namespace {

Findings check_former(const World& world, const NodeView& node, const member::Spec& former) {
  const auto& name = node.state.former.service;
  if (!node.installed)
    return {
        {ProblemId::member_down, name, "this node's member is not set to run", "run `etcdboot member start` first"}};
  auto findings = check_way_back(node, former, handover_of(world, name).inspect(),
                                 flags::Version::parse(node.facts.version_of(former.program())));
  append(findings, check_holds_database(world, node));
  append(findings, check_quota(former, observe_room(world, former).database_bytes));
  for (auto each : check_other_certificates(observe_other_files(world, {}, former), node.now)) {
    each.message = "in the files of " + name + ", " + each.message;
    each.fix = "have the other tool renew it, or copy the one in " + node.certificates_dir + " there";
    findings.push_back(std::move(each));
  }
  return findings;
}

}  // namespace

AdoptReport give_back(const World& world, const Controls& controls, const ShowAdoption& show) {
  Executor executor(world, controls, {"adopt --undo"});
  if (const auto others = observe_other_etcds(world); !others.empty()) {
    if (!executor.has_finished_rerun())
      world.events.step(others.front().label() + " has the member; nothing to give back");
    return {others.front().as_member().name(), etcd::Identity(), others.front().service};
  }
  const auto node = executor.observer.node();
  const auto& member = node.require_member();
  const auto& service = node.state.former.service;
  if (service.empty() || !executor.is_live())
    throw Error(Exit::preflight, ProblemId::not_returnable,
                "this node's member was not adopted from a service of this host", "`etcdboot reset` ends it");
  const auto former = world.saved_member(node.state.former.member);
  executor.require(check_former(world, node, former));
  AdoptReport report{member.name(), node.identity, service,
                     settings_that_differ(world.format(), member, render::Plan::of(former))};
  show(report);

  // A member that is down costs the cluster nothing more, and its old service may be what brings it back.
  const bool is_down = node.data.is_open.is_no();
  const auto make_plan = [&] {
    Plan<OnlyStep> plan;
    if (!is_down) {
      const auto survey = executor.observer.survey(executor.timeout());
      executor.require(check_quorum(survey));
      add_restart(plan, OnlyStep::run, survey, node.identity.member_id);
    }
    plan.add(OnlyStep::run, "stop " + member.name() + ", and start it from " + service);
    plan.add(OnlyStep::run, "remove " + member.file() + " and the timer, and let " + service + " start again");
    return plan;
  };
  Locked<Plan<OnlyStep>> locked{nullptr, make_plan()};
  std::erase_if(locked.plan.findings, [](const Finding& each) { return each.id == ProblemId::breaks_quorum; });
  executor.approve(locked.plan);
  if (!is_down)
    locked = executor.plan_under_lock(executor.observer.client(), "giving " + member.name() + " back",
                                      Executor::UnderAlarm::refuse, make_plan);
  executor.run(locked.plan, [&](OnlyStep /*step*/) {
    swap_units(executor, {.gives_back = true, .our_member = member.text(), .next = node.state}, locked.lock.get());
    world.events.note("the certificates in " + node.certificates_dir + ", the snapshots in " + node::backups_dir +
                      " and the keys below /etcdboot/ stay");
  });
  return report;
}

}  // namespace etcdboot::phases
