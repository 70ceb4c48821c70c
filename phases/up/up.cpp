#include "phases/up/up.hpp"

#include "phases/checks/backups.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/init/init.hpp"
#include "phases/init/operation.hpp"
#include "phases/steps/announce.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/timer.hpp"
#include "phases/up/plan_config.hpp"
#include "phases/up/resume.hpp"

namespace etcdboot::phases {
namespace {

using Action = Choice::Action;
using Said = etcd::Announcement::Kind;

Pending pending_of(const Choice& choice) {
  return {choice.awaited, 0, 0, choice.reason.message, choice.reason.fix, choice.reason.id};
}

// Whether the error may pass: another node's work can cause it between the look and the lock.
bool is_transient(const Error& error) {
  const auto& problems = error.problems();
  return std::all_of(problems.begin(), problems.end(), [](const Problem& problem) {
    // A peer that `up` saw may have stopped since, and a cluster may have formed with this node as a member.
    const bool rests_on_stale_look = problem.id == ProblemId::peer_reachable || problem.id == ProblemId::wiped_member;
    return problem.is_sequel() || rests_on_stale_look || can_pass_by_waiting(problem.id);
  });
}

// Unfinished work must not be settled on the folder that a mount is yet to cover.
void await_mounts_of_unfinished_work(const Checker& checker) {
  const auto& world = checker.world;
  if (checker.patience() == 0s || !world.system.is_root() || !node::has_journal(world.files)) return;
  const auto member = checker.observer.node(OnDamage::pass_over).member;
  if (!member) return;
  await(world.clock, world.events, checker.patience(), [&]() -> std::optional<Pending> {
    const auto missing = missing_mounts_of(world, {*member});
    return missing.empty() ? std::nullopt : std::optional(pending_of(wait_for_mounts(missing)));
  });
}

class Up {
 public:
  Up(Executor& executor, const UpRequest& request, UserConfig user)
      : executor_(executor),
        world_(executor.world),
        observer_(world_, std::move(user), request.invite),
        timer_(timer_wish(request.skipped_phases)) {}

  UpReport run() {
    if (executor_.if_readable([&] { return executor_.observer.node().is_stopped(); })) {
      world_.events.step(is_stopped_by_hand);
      return {"stopped", is_stopped_by_hand};
    }
    executor_.check([&] { return check_holds_database(world_, executor_.observer.node()); });
    look_first();
    for (std::optional<Deadline> last_try;;) {
      executor_.housekeeping([&] { await_action(); });
      try {
        return carry_out();
      } catch (const Error& error) {
        if (!last_try) last_try.emplace(world_.clock, executor_.patience());
        if (last_try->has_passed() || !is_worth_another_try(error)) throw;
        world_.events.warn(error.problems().front().what + "; choosing again");
      }
    }
  }

 private:
  // Without this note, the data here would count as superseded as soon as it lacks a quorum for a moment.
  void note_own_copy_is_live() const {
    auto seen = view_.node.last_seen;
    if (view_.own_copy.live_at <= seen.time) return;
    seen.history = view_.own_copy.history;
    seen.time = view_.own_copy.live_at;
    executor_.housekeeping([&] { node::save_last_seen(world_.files, seen, 0s); });
  }

  void look() {
    view_ = as_refusal(world_, [&] { return observer_.look(); });
    view_.trusts_volume = executor_.ignores(ProblemId::old_volume);
    if (would_found_anew(view_) && !executor_.ignores(ProblemId::backups_exist))
      view_.backups =
          check_no_backups(observe_store(world_, given_backup_settings(observer_.user()), executor_.timeout()));
    choice_ = choose_action(view_);
    if (choice_.reason.id == ProblemId::two_clusters) note_own_copy_is_live();
  }

  // An invite's keys wait in a cluster that may be starting too.
  void look_first() {
    if (executor_.patience() == 0s) return look();
    as_refusal(world_, [&] {
      executor_.await_others([&]() -> std::optional<Pending> {
        try {
          look();
          return std::nullopt;
        } catch (const Error& error) {
          if (!observer_.lacks_keys() || !(is_transient(error) || error.id() == ProblemId::etcd_failed)) throw;
          world_.clock.pause(500ms);
          return Pending{"etcd to give the keys of the invite", 0,         0, error.problems().front().what,
                         error.problems().back().fix,           error.id()};
        }
      });
    });
  }

  bool is_worth_another_try(const Error& error) {
    if (world_.cancellation.is_due() || error.status() == Exit::invalid) return false;
    // The other slots have refused for the same reason, and would seem silent on a retry.
    if (error.id() == ProblemId::backups_exist) return false;
    if (error.id() == ProblemId::node_busy) return false;
    // Work that is neither done nor undone is for the next run to settle.
    const auto journal = node::load_journal(world_.files);
    if (journal && !std::holds_alternative<node::InitRecord>(*journal)) return false;
    world_.events.enter_phase("up");
    world_.clock.pause(500ms);
    const auto failed = choice_.action;
    look();
    return choice_.action != failed || is_transient(error);
  }

  // Such a member can only crash, or serve data that is spent. Its place is taken once the cluster can spare it.
  void stop_unfit_member() {
    const auto& installed = view_.node.installed;
    const bool is_empty =
        installed && choice_.says != Said::none && !observe_data(world_, *installed).wal.may_hold_history();
    if (!installed || (!choice_.stops_member && !is_empty)) return;
    const std::string reason = choice_.stops_member ? "whose data must not serve" : "which has no data";
    executor_.run("stop etcd, " + reason, [&] {
      world_.events.step("stopping etcd, " + reason);
      world_.supervisor.member().stop(*installed, supervisor::Service::Stop::for_good, executor_.timeout());
    });
    view_.node.installed.reset();
  }

  void stand_by(Announcing& announcing) {
    stop_unfit_member();
    const auto kind = choice_.says;
    if (std::exchange(said_, kind) != kind) announcing.clear();
    if (kind != Said::none && announcing.empty() && !view_.node.installed)
      announcing = announce(world_, view_.member, {kind}, view_.certificates);
  }

  void await_action() {
    Announcing announcing;
    bool is_fresh = true;
    as_refusal(world_, [&] {
      executor_.await_others([&]() -> std::optional<Pending> {
        if (!std::exchange(is_fresh, false)) {
          world_.clock.pause(200ms);
          look();
        }
        if (choice_.action != Action::wait) return std::nullopt;
        stand_by(announcing);
        return pending_of(choice_);
      });
      if (choice_.action != Action::refuse || choice_.says != Said::empty) return;
      // The other nodes then come to the same answer, and do not wait for a slot that has fallen silent.
      stand_by(announcing);
      world_.clock.pause(3s);
    });
  }

  std::optional<doc::Value> join_cluster() {
    Diagnostics diagnostics;
    const auto user = config_for_newcomer(observer_.user(), view_, diagnostics);
    world_.events.report(diagnostics);
    const auto endpoints = view_.survey.endpoints();
    const JoinSources sources{.endpoints = endpoints,
                              .typed_endpoints = net::to_strings(endpoints),
                              .invite = observer_.invite() ? observer_.invite_file() : ""};
    const JoinRequest request{
        .cluster = sources, .replaces = true, .takeover = choice_.takeover, .stand_in_config = view_.stored_config};
    return join(executor_, request, user, {.invite = observer_.invite(), .endpoints = endpoints}).definition;
  }

  // Otherwise the first upload, which may name a single flag, would take the place of the whole file.
  void store_config_if_none_is() {
    const bool uses_file = view_.volume || choice_.action != Action::resume || !view_.node.state.stored_config.empty();
    if (!observer_.user().has_cluster_file() || !view_.lacks_stored_config || !uses_file) return;
    executor_.run("store the cluster-wide config, as the cluster has none", [&] {
      world_.events.warn_on_failure([&] { store_first_config(executor_, cluster_wide_part_of(observer_.user())); },
                                    "run this again, or `etcdboot config upload --config FILE`");
    });
  }

  UpReport carry_out() {
    const auto action = choice_.action;
    UpReport report{name_of(action), choice_.reason.message};
    if (action == Action::wait || action == Action::refuse) {
      if (action == Action::wait || choice_.says == Said::empty) stop_unfit_member();
      executor_.check([&] { return Findings{choice_.reason}; });
      return report;
    }
    if (action != Action::resume || !is_at_work(view_)) world_.events.step(report.action + ": " + report.reason);
    report.definition = action == Action::found    ? init(executor_, observer_.user()).definition
                        : action == Action::resume ? resume_member(executor_, observer_, view_)
                                                   : join_cluster();
    executor_.housekeeping([&] { report.member = describe_own_member(world_); });
    if (action != Action::found) store_config_if_none_is();
    if (action == Action::resume) close_open_keys(executor_);
    report_quietly(executor_);
    begin_upkeep(executor_, timer_);
    return report;
  }

  Executor& executor_;
  const World& world_;
  UpObserver observer_;
  TimerWish timer_;
  UpView view_;
  Choice choice_;
  Said said_ = Said::none;
};

}  // namespace

UpReport up(const World& world, const UpRequest& request) {
  auto user = layers::read_user_config(world.files, request.config);
  layers::read_node_settings(world.files, user);
  raise_file_problems(user, world.facts());
  require_one_node(user);
  auto controls = request.controls.with(user);
  controls.force = true;  // Nobody is there to answer.
  Checker(world, controls)
      .require(check_out_of_the_way(observe_other_etcds(world), render::draft(user.inputs(), world.facts()).member()));
  as_refusal(world, [&] { await_mounts_of_unfinished_work(Checker(world, controls)); });
  Executor executor(world, controls, {.command = "up", .turn = Intent::Turn::gives_way});
  executor.require_live();
  return Up(executor, request, std::move(user)).run();
}

}  // namespace etcdboot::phases
