#include "phases/up/resume.hpp"

#include "lib/certs/keys.hpp"
#include "lib/cluster/membership.hpp"
#include "lib/etcd/log.hpp"
#include "lib/pki/store.hpp"
#include "phases/apply/apply.hpp"
#include "phases/init/seal.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/waits.hpp"
#include "phases/up/plan_config.hpp"

namespace etcdboot::phases {
namespace {

bool serves(const UpView& view) {
  return view.node.installed && !view.volume && !view.has_moved && view.node.data.is_open.is_yes() &&
         view.own() != nullptr && view.own()->is_healthy();
}

// A seal waits for every voter while it holds the lock, which the replacement of a dead one needs.
bool is_seal_due(const UpView& view) {
  const auto own = view.node.identity.member_id;
  return view.member.may_found() && view.node.state.member == view.member.text() &&
         std::ssize(view.survey.endpoints(own)) == view.survey.voters(own);
}

// From here on the node has a member like any other, which lacks only its definition.
member::Spec take_up_volume(Executor& executor, const UpObserver& observer, const UpView& view,
                            const VolumeView& volume) {
  const auto& world = executor.world;
  auto plan = plan_volume(view, volume, observer.invited_user());
  world.events.report(plan.diagnostics);
  const auto& member = plan.rendered.member();
  const auto& needs = plan.rendered.needs;
  certs::TrialCertificates certificates;
  executor.check([&] {
    certificates =
        try_member_certificates(world, pki::load(world.files, needs.directory), needs, observer.invite(), volume.trust);
    append(plan.findings, check_host_for(executor, plan.rendered, view.node.installed, certificates.bundle));
    return Findings();
  });
  executor.run(plan, [&](OnlyStep /*step*/) {
    world.supervisor.fetch_program(member, supervisor::OnMissing::go_on, executor.timeout());
    write_certificates(world, needs.directory, certs::make_certificates(certificates, world.clock.now()));
    save_member_state(world, plan.next, member, {});
  });
  return member;
}

void apply_here(Executor& executor, const UpObserver& observer, ApplyRequest request) {
  request.invite = observer.invite();
  request.follows_host = true;
  apply(executor, request, node_part_of(observer.user()));
}

struct MovePlan : Plan<OnlyStep> {
  UpView view;
  net::Urls urls = {};
};

MovePlan plan_move(UpView view) {
  MovePlan plan;
  plan.view = std::move(view);
  plan.urls = urls_to_move_to(plan.view);
  if (!plan.urls.empty())
    plan.add(OnlyStep::run, "set the peer URL of " + plan.view.member.name() + " to " + net::comma_list(plan.urls));
  return plan;
}

// The member is at its address already, so only the list changes, and a certificate that lacks the slot's name.
void move_if_misplaced(Executor& executor, UpObserver& observer, const UpView& view) {
  if (urls_to_move_to(view).empty()) return;
  const auto& world = executor.world;
  auto client = access_cluster(world, view.node, view.survey.endpoints()).client;
  const auto locked = executor.plan_under_lock(client, "the move of " + view.member.name(), Executor::UnderAlarm::go_on,
                                               [&] { return plan_move(observer.look()); });
  const auto& urls = locked.plan.urls;
  const auto& node = locked.plan.view.node;
  executor.run(locked.plan, [&](OnlyStep /*step*/) {
    if (const auto order = with_peer_names(node, urls))
      write_certificates(world, node.certificates_dir, certs::make_certificates(*order, node.now));
    locked.confirm();
    cluster::update_peer_urls(client, node.identity.member_id, urls, membership_patience(executor));
    world.events.step("the member's peer URL is now " + net::comma_list(urls));
  });
}

// A member that has moved may hear from its leader only once the list has its new URL, and the quorum that can change
// the list may be starting too.
void await_serving(Executor& executor, UpObserver& observer) {
  const auto& world = executor.world;
  const auto member = executor.observer.node().require_member();
  auto& service = world.supervisor.member();
  service.start(member);
  StartingMember starting(world, service, member);
  Deadline next_look(world.clock, 3s);
  try {
    executor.await_others([&] {
      auto pending = starting.unhealthy();
      if (!pending || !next_look.has_passed()) return pending;
      move_if_misplaced(executor, observer, observer.look());
      next_look = Deadline(world.clock, 3s);
      return starting.unhealthy();
    });
  } catch (const Error& error) {
    if (world.cancellation.is_due()) throw;
    throw error.followed_by("the member keeps its data, and stays set to start", "see `etcdboot status`");
  }
}

void start_member(Executor& executor, UpObserver& observer, const UpView& view, const member::Spec& member) {
  const auto& world = executor.world;
  // A member that is down comes back as it was, whatever a newer stored config would ask of it.
  const bool is_down = view.node.data.is_open.is_no();
  if (view.has_moved) apply_here(executor, observer, {.is_local = is_down});
  if (!view.has_moved && (view.volume || !view.node.installed || world.supervisor.status(member).is_stopped)) {
    executor.run("start " + member.name(), [&] {
      world.supervisor.member().start(member);
      world.events.step("starting " + member.name());
    });
  }
}

// Such a member is likely to end the wait, and what follows then has checks of its own.
void warn_if_it_exits(const World& world, const UpView& view) {
  if (view.volume || view.has_moved || !view.node.installed || !view.node.data.is_open.is_no()) return;
  const auto status = world.supervisor.status(view.member);
  if (status.is_stopped || status.restarts == 0) return;
  world.events.warn(
      "this node's etcd is down, and has exited before; if it does again, `up` tries an apply, which may be refused. "
      "`etcdboot doctor` names the cause");
}

// If the member does not come up, it gets one more try with the config as it is now.
void await_or_repair(Executor& executor, UpObserver& observer, const UpView& view, const member::Spec& member) {
  const auto& world = executor.world;
  try {
    await_serving(executor, observer);
  } catch (const Error& error) {
    const bool is_rendered_anew = view.volume || view.has_moved;
    if (etcd::exit_cause_in(error.log_line()) == etcd::ExitCause::lost_data) observer.note_lost_writes();
    if (world.cancellation.is_due() || is_rendered_anew || observer.has_lost_writes() ||
        error.id() == ProblemId::node_busy || observe_data(world, member).is_open.is_yes())
      throw;
    world.events.warn(error.problems().front().what);
    apply_here(executor, observer, {});
    await_serving(executor, observer);
  }
}

}  // namespace

bool is_at_work(const UpView& view) { return serves(view) && urls_to_move_to(view).empty() && !is_seal_due(view); }

std::optional<doc::Value> resume_member(Executor& executor, UpObserver& observer, UpView view) {
  std::optional<doc::Value> definition;
  if (!serves(view)) {
    const auto member = view.volume ? take_up_volume(executor, observer, view, *view.volume) : view.member;
    if (view.volume) definition = executor.preview(member);
    warn_if_it_exits(executor.world, view);
    start_member(executor, observer, view, member);
    executor.run_unchanging({"wait until " + member.name() + " serves"}, [&] {
      await_or_repair(executor, observer, view, member);
      view = observer.look();
    });
  }
  move_if_misplaced(executor, observer, view);
  if (is_seal_due(view)) executor.run("seal the member", [&] { seal_founder(executor, view.member); });
  return definition;
}

}  // namespace etcdboot::phases
