#include "phases/init/init.hpp"

#include "lib/pki/store.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/checks/layer.hpp"
#include "phases/init/operation.hpp"
#include "phases/init/render.hpp"
#include "phases/init/seal.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/issuer.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

std::string phase_of(const pki::RoleInfo& role) { return std::string("certs/") + role.name; }

class Init {
 public:
  Init(Executor& executor, const InitRequest& request, Strings selected, UserConfig user, render::Plan plan)
      : executor_(executor),
        world_(executor.world),
        only_(request.phases.only),
        selected_(std::move(selected)),
        user_(std::move(user)),
        plan_(std::move(plan)) {}

  InitReport run() {
    InitReport report;
    if (executor_.is_dry_run() && includes("etcd/local")) report.definition = world_.format().to_value(plan_.member());
    if (!only_.empty() || !keep_existing_member()) found();
    if (includes("show-join-command") && !executor_.is_dry_run()) {
      const auto member = observe_installed(world_).value_or(plan_.member());
      report.member = {member.name(), member.client_urls()};
    }
    report.outcome = executor_.outcome();
    return report;
  }

 private:
  bool includes(const std::string& phase) const { return contains(selected_, phase); }
  bool enter(const std::string& phase) const {
    if (includes(phase)) world_.events.enter_phase(text::cut(phase, "/").before);
    return includes(phase);
  }

  // On a node that has a member, init makes sure that it runs and changes nothing. False if there is founding to do.
  bool keep_existing_member() {
    if (!can_check_host(executor_, plan_)) return false;
    const auto node =
        if_readable(world_, executor_.is_dry_run(), [&] { return observe_node(world_, plan_.needs.directory); });
    executor_.check([&] { return check_not_wiped(node); });
    if (!is_founded(node, plan_.member(), includes("seal"))) return false;
    const auto& member = *node.member;
    auto& service = world_.supervisor.member();
    if (!node.installed) {
      executor_.act("put this member's " + member.definition() + " back", [&] {
        executor_.require_live();
        world_.events.step("putting this member's " + member.definition() + " back");
        service.start(member);
      });
    }
    if (!executor_.is_dry_run() && !world_.files.is_rooted()) await_existing(member);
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
    const bool needs_member = includes("wait") || includes("upload-config") || includes("seal");
    if (needs_member) executor_.require_live();
    if (enter("preflight") && can_check_host(executor_, plan_)) preflight();
    for (const auto& each : pki::roles) {
      if (enter(phase_of(each))) certificate_phase(each.role);
    }
    if (executor_.is_dry_run()) return describe_manifest();
    const auto installed = observe_installed(world_);
    const bool starts = enter("etcd/local") && install_or_prepare(installed);
    if (!starts && !needs_member) return;
    std::vector<Operation::Step> steps;
    if (starts) steps.emplace_back([this] { start(); });
    const auto member = starts ? plan_.member() : observe_installed(world_).value_or(member::Spec());
    const auto earlier = node::load_journal(world_.files);
    const auto* unfinished = earlier ? std::get_if<node::FoundRecord>(&*earlier) : nullptr;
    const auto expected = [&] {
      return unfinished != nullptr && !starts ? unfinished->founders : expected_founders(member);
    };
    if (member.text().empty())
      throw Error(Exit::preflight, ProblemId::no_member, world_.format().describe_absence(),
                  "run `etcdboot init phase etcd local` first");
    if (includes("wait")) steps.emplace_back([&] { wait(member, expected()); });
    if (includes("upload-config")) steps.emplace_back([&] { upload(member); });
    if (starts || (unfinished != nullptr && includes("wait"))) {
      executor_.execute(*found_operation(executor_, {member.text(), expected(), state_after_upload(member)}, steps));
    } else {
      for (const auto& step : steps) step();
    }
    if (enter("seal"))
      member.is_sealed() ? world_.events.step("this member is sealed already") : seal_founder(executor_, member);
  }

  // Looked up once. A node's SRV target goes into the plan's SANs.
  const Founders& founders() {
    if (founders_) return *founders_;
    founders_ = founders_of(plan_.member());
    add_target_names(plan_.needs, founders_->own_targets);
    for (const auto& finding :
         includes("preflight") || !founders_->own_targets.empty() ? Findings() : founders_->findings) {
      world_.events.warn(finding.message +
                         "; so this node's certificate gets no target name. Run this again once there is one, "
                         "or put the name in peerCertSANs");
    }
    return *founders_;
  }

  Founders founders_of(const member::Spec& member) const {
    const auto records = look_up_srv(world_, member.settings());
    // Without records only the spelling counts, so that the phases which write files need no DNS.
    const auto names =
        records.targets.empty() ? net::Names() : world_.resolver.resolve_hosts({records.targets, member.peer_urls()});
    return find_founders(member, records, names);
  }

  net::Urls expected_founders(const member::Spec& member) {
    return !member.may_found()                      ? net::Urls()
           : member.text() == plan_.member().text() ? founders().all
                                                    : founders_of(member).all;
  }

  // Those of the selected phases, made once, in memory.
  const Certificates& certificates() {
    if (certificates_) return *certificates_;
    founders();
    std::vector<pki::Role> skipped;
    for (const auto& each : pki::roles) {
      if (only_ != "preflight" && !includes(phase_of(each))) skipped.push_back(each.role);
    }
    const auto& directory = plan_.needs.directory;
    auto planned = plan_certificates(pki::load(world_.files, directory), needs_of_run(executor_, plan_.needs),
                                     world_.clock.now(), skipped);
    executor_.check([&] { return check_issuer(world_, directory, planned.bundle); });
    return certificates_.emplace(std::move(planned));
  }

  void preflight() {
    const auto& member = plan_.member();
    const bool has_ca = world_.files.exists(pki::certificate_path(plan_.needs.directory, pki::Role::ca));
    HostView host;
    bool is_empty = false;
    executor_.check([&] {
      const auto node = observe_node(world_, plan_.needs.directory);
      if (auto wiped = check_not_wiped(node); !wiped.empty()) return wiped;
      host = observe_host(world_, member, node.installed, founders().others, !executor_.is_dry_run());
      auto findings = check_host(host, plan_, founders().others, 0);
      append(findings, founders().findings);
      const auto data = observe_data(world_, member);
      is_empty = !data.wal.may_hold_history();
      const bool goes_on = node.journal || (node.installed && node.installed->data_dir() == member.data_dir());
      if (!goes_on) append(findings, check_no_data(data));
      if (is_empty) append(findings, check_no_data_below(node::Data(world_.files, member).others_below()));
      append(findings, check_shared_ca(plan_, founders(), has_ca));
      return findings;
    });
    executor_.check([&] { return check_certificates(host, member, certificates().bundle, world_.clock.now()); });
    executor_.check([&] {
      const auto tls = credentials_for(world_, certificates().bundle, member).peer;
      const auto answers = etcd::ask_peers(world_.network(), is_empty ? founders().others : net::Urls(), tls);
      auto findings = check_not_formed(plan_, founders(), answers);
      // The snapshots beside a cluster that runs may be its own.
      if (!findings.empty() || !is_empty || cluster_in(answers) != 0) return findings;
      return check_no_backups(observe_store(world_, given_backup_settings(user_), executor_.timeout()));
    });
    if (!executor_.is_dry_run()) world_.events.step("all checks passed");
  }

  void certificate_phase(pki::Role role) {
    const auto& directory = plan_.needs.directory;
    const auto path = pki::certificate_path(directory, role);
    if (executor_.is_dry_run()) return describe_certificate(role, path);
    if (!certificates().issued.contains(role)) return world_.events.step("keeping " + path);
    executor_.act("", [&] { write_certificate(world_, directory, certificates(), role); });
  }

  void describe_certificate(pki::Role role, const std::string& path) {
    const auto have = if_readable(world_, true, [&] { return pki::load(world_.files, plan_.needs.directory); });
    std::vector<pki::Role> others;
    for (const auto& each : pki::roles) {
      if (each.role != role && each.role != pki::Role::ca) others.push_back(each.role);
    }
    try {
      const bool is_needed = pki::find_faults(have, plan_.needs, world_.clock.now(), others).contains(role);
      is_needed ? executor_.act("write " + path, {}) : world_.events.step("would keep " + path);
    } catch (const Error& error) {
      if (!only_.empty()) throw;
      world_.events.warn(error.what());
    }
  }

  void describe_manifest() {
    const auto installed = if_readable(world_, true, [&] { return observe_installed(world_); });
    if (enter("etcd/local")) {
      if (installed && can_check_host(executor_, plan_)) executor_.check([&] { return check_data_stays(*installed); });
      const bool stays = installed && installed->text() == plan_.member().text();
      stays ? world_.events.step("would keep " + world_.format().file())
            : executor_.act("write " + plan_.member().file(), {});
    }
    if (enter("seal") && !(installed && installed->is_sealed()))
      executor_.act(world_.supervisor.can_amend(plan_.member()) ? "seal the member, with no restart"
                                                                : "restart the member once, to seal it",
                    {});
  }

  Findings check_data_stays(const member::Spec& installed) const {
    if (installed.has_same_data(plan_.member())) return {};
    return check_same_data(installed, observe_data(world_, installed), observe_data(world_, plan_.member()));
  }

  // Once the cluster has formed a restart needs the lock, which only seal and apply take.
  bool has_formed(const member::Spec& installed) {
    if (node::load_state(world_.files).member_id != 0) return true;
    try {
      return !founders().others.empty() && observe_data(world_, installed).is_open.is_yes() &&
             own_client(world_, installed).status().leader != 0;
    } catch (const etcd::Failure&) {
      return false;
    }
  }

  // True if the member is yet to be started, under a journal.
  bool install_or_prepare(const std::optional<member::Spec>& installed) {
    const auto& member = plan_.member();
    const auto file = member.file();
    if (installed && includes("wait") && has_formed(*installed)) {
      if (!world_.format().runs_alike(*installed, member))
        world_.events.warn("the config differs from the running member's; run `etcdboot apply` after init");
      world_.events.step("keeping " + installed->file());
      return false;
    }
    if (installed) executor_.require(check_data_stays(*installed));
    node::Data(world_.files, member).prepare();
    if (includes("wait") || (includes("preflight") && !world_.files.is_rooted() && !founders().others.empty()))
      return true;
    const bool stays = installed && installed->text() == member.text();
    if (!stays) executor_.act("", [&] { world_.supervisor.install(member); });
    world_.events.step((stays ? "keeping " : "wrote ") + file);
    return false;
  }

  void start() {
    auto unknown = founders().findings;
    std::erase_if(unknown, [](const Finding& finding) { return finding.severity != Severity::guard; });
    executor_.require(unknown);
    start_founder(executor_, plan_, founders());
    world_.events.step("wrote " + world_.format().file());
  }

  node::State remembering(node::State state, const member::Spec& member) const {
    if (!renders_member(world_.format(), plan_.member(), member) || !state.joined_by.empty()) return state;
    if (state.layer) make_room(*state.layer, user_);
    remember(state, user_);
    return state;
  }

  node::State state_after_upload(const member::Spec& member) const {
    if (!includes("upload-config")) return {};
    node::State state;
    state.stored_config = storable_config(user_.inputs().clusters);
    return remembering(state, member);
  }

  void wait(const member::Spec& member, const net::Urls& expected) {
    enter("wait");
    await_founders(executor_, member, expected);
    executor_.save_state(remembering(node::load_state(world_.files), member));
  }

  void upload(const member::Spec& member) {
    enter("upload-config");
    auto state = node::load_state(world_.files);
    const auto own = storable_config(user_.inputs().clusters);
    const auto before = std::exchange(state.stored_config, store_first_config(executor_, own));
    if (state.stored_config != before) state.lags_stored_config = state.stored_config != own;
    state.member = member.text();
    executor_.save_state(remembering(state, member));
  }

  Executor& executor_;
  const World& world_;
  std::string only_;
  Strings selected_;
  UserConfig user_;
  render::Plan plan_;
  std::optional<Founders> founders_;
  std::optional<Certificates> certificates_;
};

}  // namespace

std::vector<Phase> init_phases() {
  std::vector<Phase> phases{{"preflight", "Check the host, DNS and the peers"}};
  for (const auto& each : pki::roles) phases.push_back({phase_of(each), std::string("Write ") + each.purpose});
  append(phases, {{"etcd/local", "Write the member's manifest or unit; alone, this never uses the network"},
                  {"wait", "Wait until etcd is healthy and all founders have started"},
                  {"upload-config", "Store the cluster-wide config in etcd"},
                  {"seal", "Make sure that the member cannot start without its data; a static pod restarts for that"},
                  {"show-join-command", "Print the commands that add a member"}});
  return phases;
}

InitReport init(const World& world, const InitRequest& request) {
  using Reach = Intent::Reach;
  auto selected = select_phases(request.phases, init_phases());
  auto user = read_user_config(world, request.config, config::Node::Kind::init);
  const auto controls = user.applied_to(request.controls);
  const auto& only = request.phases.only;
  // Invalid config is refused before anything is written. Settling may then change what is rendered.
  const bool was_unfinished = node::has_journal(world.files);
  Diagnostics diagnostics;
  auto plan = render_founder(world, request, user, controls.dry_run, diagnostics);
  const auto reach = only == "preflight"                                     ? Reach::checks
                     : only == "show-join-command"                           ? Reach::nothing
                     : only.starts_with("certs") || only.starts_with("etcd") ? Reach::files
                                                                             : Reach::node;
  Executor executor(world, controls_for(request.phases, controls), {"init", reach});
  if (was_unfinished) plan = render_founder(world, request, user, controls.dry_run, diagnostics);
  world.events.report(diagnostics);
  auto report = Init(executor, request, std::move(selected), std::move(user), std::move(plan)).run();
  report_quietly(executor);
  return report;
}

InitReport init(Executor& executor, UserConfig user) {
  Diagnostics diagnostics;
  auto plan = render_founder(executor.world, {}, user, executor.is_dry_run(), diagnostics);
  executor.world.events.report(diagnostics);
  return Init(executor, {}, select_phases({}, init_phases()), std::move(user), std::move(plan)).run();
}

}  // namespace etcdboot::phases
