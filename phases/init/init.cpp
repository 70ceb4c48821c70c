#include "phases/init/init.hpp"

#include <utility>

#include "lib/certs/keys.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/init/observe.hpp"
#include "phases/init/operation.hpp"
#include "phases/init/render.hpp"
#include "phases/init/seal.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/timer.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {
namespace {

class Init {
  using Kind = InitAction::Kind;

 public:
  Init(Executor& executor, const PhaseChoice& choice, Strings phases, UserConfig user, render::Plan rendered)
      : executor_(executor),
        world_(executor.world),
        runs_all_phases_(choice.only.empty()),
        user_(std::move(user)),
        observer_(executor, std::move(rendered), std::move(phases), choice.only) {}

  InitReport run() {
    InitReport report;
    if (observer_.includes("etcd/local")) report.definition = executor_.preview(rendered().member());
    if (!runs_all_phases_ || !keep_existing_member()) found();
    if (executor_.intent().reach != Intent::Reach::nothing) close_open_keys(executor_, rendered().needs.directory);
    if (observer_.includes("show-join-command")) {
      executor_.housekeeping([&] {
        const auto member = world_.supervisor.installed_member().value_or(rendered().member());
        const auto backup = backup_settings_in(node::load_state_or_none(world_.files).stored_config);
        report.member = {member.name(), member.client_urls(), backup ? backup->to : ""};
      });
    }
    return report;
  }

 private:
  const render::Plan& rendered() const { return observer_.rendered(); }

  // On a node that has a member, init makes sure that it runs and changes nothing. False if there is founding to do.
  bool keep_existing_member() {
    if (!executor_.can_check_host(rendered().machine)) return false;
    const auto node =
        executor_.if_readable([&] { return executor_.observer.node(OnDamage::fail, rendered().needs.directory); });
    if (node.is_stopped()) {
      world_.events.step(is_stopped_by_hand);
      return true;
    }
    executor_.check([&] { return check_not_wiped(node); });
    if (!is_founded(node, rendered().member(), observer_.phases())) return false;
    const auto& member = *node.member;
    auto& service = world_.supervisor.member();
    if (!node.installed) {
      executor_.require_live();
      executor_.run("put this member's " + member.definition() + " back", [&] {
        world_.events.step("putting this member's " + member.definition() + " back");
        service.start(member);
      });
    } else if (executor_.is_live() && world_.supervisor.status(member).is_stopped) {
      executor_.run("start " + member.name(), [&] { service.start(member); });
    }
    if (executor_.is_live()) executor_.housekeeping([&] { await_existing(member); });
    world_.events.step("this node already runs the member " + member.name() +
                       "; nothing to do. `etcdboot apply` changes it");
    for (const auto& unsealed : check_sealed(member)) world_.events.warn(unsealed.message + "; " + unsealed.fix);
    return true;
  }

  void await_existing(const member::Spec& member) {
    world_.supervisor.member().start(member);
    StartingMember starting(world_, world_.supervisor.member(), member);
    try {
      executor_.await([&] { return starting.unanswered(); });
    } catch (const supervisor::StartFailed& error) {
      throw error.followed_by("this node has a member, which does not run",
                              std::string("see `etcdboot status`; if its data is damaged, use ") + replacing_join);
    }
  }

  void found() {
    const bool needs_member =
        observer_.includes("wait") || observer_.includes("upload-config") || observer_.includes("seal");
    if (needs_member) executor_.require_live();
    if (observer_.includes("preflight") && executor_.can_check_host(rendered().machine)) {
      world_.events.enter_phase("preflight");
      observer_.preflight(user_);
    }
    auto plan = plan_init(observer_.view(), observer_.phases());
    if (needs_member && plan.member.text().empty()) {
      plan.findings.push_back({ProblemId::no_member, "member", world_.supervisor.describe_absence(),
                               "run `etcdboot init phase etcd local` first"});
    }
    // Even if preflight is skipped, a founder does not start unless it can name the other founders.
    if (plan.starts() && executor_.can_check_host(rendered().machine)) {
      for (const auto& finding : observer_.founders().findings) {
        if (finding.severity == Severity::guard) plan.findings.push_back(finding);
      }
    }
    executor_.run(plan, [&](const InitAction& action) { perform(plan, action); });
  }

  void perform(const InitPlan& plan, const InitAction& action) {
    const auto& member = plan.member;
    const auto& directory = plan.view.certificates_dir;
    switch (action.kind) {
      case Kind::write_certificate:
        if (!certificates_) certificates_ = certs::make_certificates(observer_.certificates(), world_.clock.now());
        return write_certificate(world_, directory, *certificates_, action.role);
      case Kind::keep_certificate:
        return world_.events.step("keeping " + pki::certificate_path(directory, action.role));
      case Kind::install:
        node::Data(world_.files, member).prepare();
        world_.supervisor.install(member, supervisor::TakesEffect::now);
        return world_.events.step("wrote " + member.file());
      case Kind::keep_definition:
        if (!plan.view.has_formed) node::Data(world_.files, member).prepare();
        return world_.events.step("keeping " + member.file());
      case Kind::start:
        start_founder(executor_, rendered(), observer_.founders());
        return world_.events.step("wrote " + member.file());
      case Kind::wait:
        world_.events.enter_phase("wait");
        await_founders(executor_, member, expected_founders(plan));
        return executor_.save_state(remembering(node::load_state(world_.files), member));
      case Kind::upload:
        return upload(member);
      case Kind::found:
        return found_under_journal(plan);
      case Kind::seal:
        return member.is_sealed() ? world_.events.step("this member is sealed already")
                                  : seal_founder(executor_, member);
    }
  }

  net::Urls expected_founders(const InitPlan& plan) {
    if (!plan.view.is_unfinished || plan.starts()) return observer_.expected_founders(plan.member);
    const auto journal = node::load_journal(world_.files);
    return journal ? std::get<node::InitRecord>(*journal).founders : net::Urls();
  }

  void found_under_journal(const InitPlan& plan) {
    if (plan.starts()) node::Data(world_.files, plan.member).prepare();
    std::vector<Operation::Part> parts;
    for (const auto kind : plan.founding) parts.emplace_back([&, kind] { perform(plan, {kind}); });
    node::InitRecord record{plan.member.text(), expected_founders(plan)};
    if (plan.includes("upload-config")) {
      record.next.stored_config = layers::storable_config(user_.inputs().clusters);
      record.next = remembering(record.next, plan.member);
    }
    executor_.execute(*found_operation(executor_, std::move(record), std::move(parts)));
  }

  node::State remembering(node::State state, const member::Spec& member) const {
    if (!renders_member(world_.format(), rendered().member(), member) || !state.joined_by.empty()) return state;
    if (state.layer) layers::make_room(*state.layer, user_);
    layers::remember(state, user_);
    return state;
  }

  void upload(const member::Spec& member) {
    world_.events.enter_phase("upload-config");
    auto state = node::load_state(world_.files);
    const auto own = layers::storable_config(user_.inputs().clusters);
    const auto before = std::exchange(state.stored_config, store_first_config(executor_, own));
    if (state.stored_config != before) state.lags_stored_config = state.stored_config != own;
    state.member = member.text();
    executor_.save_state(remembering(state, member));
  }

  Executor& executor_;
  const World& world_;
  /// False if the user has asked for a single phase.
  bool runs_all_phases_;
  UserConfig user_;
  FounderObserver observer_;
  /// The keys of all certificates are made together, at the first step that writes one.
  std::optional<certs::Certificates> certificates_;
};

}  // namespace

InitReport init(const World& world, const InitRequest& request) {
  using Reach = Intent::Reach;
  auto selected = select_phases(request.phases, init_phases());
  auto user = layers::read_user_config(world.files, request.config, config::Node::Kind::init);
  const auto controls = request.controls.with(user);
  const auto& only = request.phases.only;
  // Invalid config is refused before anything is written. Settling may then change what is rendered.
  const bool was_unfinished = node::has_journal(world.files);
  const Checker checker(world, controls);
  Diagnostics diagnostics;
  auto rendered = render_founder(checker, request, user, diagnostics);
  const auto reach = only == "preflight" || only == "show-join-command"      ? Reach::nothing
                     : only.starts_with("certs") || only.starts_with("etcd") ? Reach::files
                                                                             : Reach::node;
  Executor executor(world, controls_for(request.phases, controls),
                    {.command = "init", .reach = reach, .needs_root = only == "preflight"});
  if (was_unfinished) rendered = render_founder(checker, request, user, diagnostics);
  world.events.report(diagnostics);
  const bool is_here = !only.empty() || executor.can_check_host(rendered.machine);
  auto report = Init(executor, request.phases, std::move(selected), std::move(user), std::move(rendered)).run();
  report_quietly(executor);
  if (is_here) begin_upkeep(executor, request.phases);
  return report;
}

InitReport init(Executor& executor, UserConfig user) {
  Diagnostics diagnostics;
  auto rendered = render_founder(executor, {}, user, diagnostics);
  executor.world.events.report(diagnostics);
  return Init(executor, {}, select_phases({}, init_phases()), std::move(user), std::move(rendered)).run();
}

}  // namespace etcdboot::phases
