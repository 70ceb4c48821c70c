#include "phases/doctor/doctor.hpp"

#include "lib/cluster/lock.hpp"
#include "lib/etcd/log.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/histories.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/latest.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/checks/room.hpp"
#include "phases/doctor/check_cluster.hpp"
#include "phases/doctor/check_node.hpp"
#include "phases/doctor/check_space.hpp"
#include "phases/keys/usage.hpp"
#include "phases/rollout/check.hpp"
#include "phases/status/check.hpp"
#include "phases/status/check_standing.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/issued.hpp"
#include "phases/views/kubeadm_config.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

// A new check is a function of this class that `run` passes to `examine`, and a row for its id in lib/diag/ids.def.
class Doctor {
 public:
  Doctor(const Checker& checker, const Rehearse& rehearse)
      : checker_(checker),
        world_(checker.world),
        target_(checker.observer.target),
        timeout_(checker.timeout()),
        node_(checker.observer.node(OnDamage::pass_over)),
        is_own_(target_.endpoints.empty()),
        obstacles_{rehearse} {}

  DoctorReport run() {
    examine("the database", [this] {
      auto covered = is_own_ ? check_holds_database(world_, node_) : Findings();
      if (!covered.empty()) node_ = as_its_process_is(world_, node_);
      return covered;
    });
    examine("the cluster", [this] {
      auto& access = access_.emplace(access_cluster(world_, node_, target_.endpoints));
      survey_ = access.with_versions(access.survey_briefly(timeout_));
      return Findings();
    });
    examine("the member", [this] { return member_and_quorum(); });
    if (access_) {
      examine("the other copies of the data", [this, &access = *access_] {
        return check_one_history(observe_copies(world_, is_own_ ? node_ : NodeView(), access, survey_));
      });
    }
    if (is_own_ && node_.member && !node_.data.is_open.is_unknown()) {
      examine("the host", [this] { return host(); });
      examine("the certificates",
              [this] { return diagnose_trust(node_, observe_running_trust(world_, node_, survey_)); });
      examine("the peers", [this] { return peers(); });
    }
    if (is_own_) examine("the node's files", [this] { return standing(); });
    if (access_) examine("the members", [this, &client = access_->client] { return members(client); });
    if (access_ && survey_.is_confirmed()) {
      auto& client = access_->client;
      if (can_check_stored(client, target_)) examine("the stored config", [&] { return upkeep(client); });
      examine("the quotas", [&] { return space(client); });
      examine("the readiness for a failure", [&] { return readiness(client); });
    }
    if (is_own_ || target_.is_other_tools) examine("other tools", [this] { return other_tools(); });
    examine("the advice", [this] { return advice(); });
    return {findings_, hints_};
  }

 private:
  const cluster::MemberHealth* own_health() const { return is_own_ ? survey_.find(node_.identity.member_id) : nullptr; }

  // An error that keeps a check from being made is a finding too, and stops no other check.
  void examine(const std::string& subject, const std::function<Findings()>& check) {
    world_.events.detail("checking " + subject);
    Waiting waiting(world_.clock, world_.events);
    bool has_told = false;
    // Most of a check's time is spent within one call, such as to a member that is silent.
    const auto reminder = world_.clock.repeat(2s, [&] {
      const auto what = "the check of " + subject;
      std::exchange(has_told, true) ? waiting.remind(what) : waiting.tell(what);
    });
    try {
      append(findings_, check());
    } catch (const Error& error) {
      world_.cancellation.check();
      append(findings_, describe_failed_check(subject, error));
    }
  }

  Findings member_and_quorum() {
    const auto process = is_own_ ? observe_process(world_, node_, survey_) : ProcessView();

    exit_cause_ = etcd::exit_cause_in(process.exit_message);
    auto own = is_own_ && node_.member ? diagnose_member(node_, survey_, process) : Findings();
    auto shared = access_ ? find_problems(NodeView(), survey_, "") : Findings();
    append(shared, find_warnings(node_, survey_, target_));
    auto findings = beside_own_findings(std::move(shared), own, node_, survey_, own_health());

    // A command that is at work stops and starts the member.
    for (auto& each : own) each.severity = process.is_node_busy ? Severity::warning : each.severity;
    append(findings, own);
    if (is_own_) append(findings, diagnose_files(node_, process));

    append(findings, world_.api_server.findings());
    return findings;
  }

  Findings other_tools() {
    const auto others = observe_other_etcds(world_);
    auto findings = describe_other_etcds(others);
    if (!others.empty()) std::erase_if(findings_, [](const Finding& each) { return each.id == ProblemId::no_member; });
    if (!target_.is_other_tools || others.empty()) return findings;
    findings.front().severity = Severity::warning;
    const auto files = observe_other_files(world_, others.front(), others.front().as_member());
    append(findings, check_other_certificates(files, node_.now));
    return findings;
  }

  Findings standing() const {
    auto findings = with_commands(check_standing_of_node(node_), node_, survey_);
    append(findings, describe_failing_tasks(node::load_upkeep(world_.files, node_.identity)));
    return findings;
  }

  Findings host() {
    const auto& member = node_.require_member();
    const auto running = node_.data.is_open.is_no() && !is_restarting() ? std::nullopt : std::optional(member);
    const auto view = observe_host(world_, member, running, {}, supervisor::Patience::ask_once);
    const flags::Machine machine{.name = member.name(), .subnets = node_.facts.subnets, .is_here = true};
    auto findings = check_host(view, member, machine, {}, 0);
    append(findings, check_certificates(view, member, node_.certificates, node_.now));
    std::ranges::copy_if(findings, std::back_inserter(obstacles_.of_host),
                         [](const Finding& each) { return each.severity != Severity::warning; });
    return with_commands(std::move(findings), node_, survey_);
  }

  // One of etcd's own short runs may have the ports, unless etcd's log blames another program.
  bool is_restarting() const {
    return world_.supervisor.status(node_.require_member()).restarts > 0 &&
           etcd::exit_cause_in(world_.supervisor.member().exit_message()) != etcd::ExitCause::port;
  }

  Findings peers() {
    const auto& member = node_.require_member();
    net::Urls others;
    for (const auto& health : survey_.members) {
      if (health.member.id != node_.identity.member_id && health.may_be_alive())
        append(others, health.member.peer_urls);
    }
    const auto views = observe_peers(world_, others, credentials_for(world_, node_.certificates, member).peer);
    auto findings = check_peers(views, member);
    append(findings, diagnose_clocks(views));
    append(findings,
           diagnose_peer_url(node_, survey_, world_.resolver.resolve_hosts({survey_.peer_urls(), member.peer_urls()})));
    return findings;
  }

  Findings members(etcd::Client& client) {
    auto findings = diagnose_members(survey_, metrics_ = observe_metrics(client, survey_));
    if (!survey_.is_confirmed()) return findings;
    if (!cluster::lock_holder(client)) append(findings, diagnose_learners(survey_));
    append(findings, diagnose_hashes(survey_, observe_hashes(client, survey_, timeout_)));
    return findings;
  }

  Findings upkeep(etcd::Client& client) {
    const auto& shared = shared_ =
        with_own_report(world_, node_, survey_, observe_shared(client, survey_.cluster_id, node_.certificates));
    auto findings = check_config_states(survey_, shared);
    const auto* own = own_health();
    for (auto& each : findings) {
      if (each.id == ProblemId::config_failed) continue;
      each.severity = Severity::warning;
      if (own != nullptr && each.subject == own->member.label()) each.command = "etcdboot apply";
    }
    for (auto each : check_standing_of_cluster(survey_, shared)) {
      const auto names = each.id == ProblemId::still_accepted && !shared.trust.is_rotating()
                             ? still_accepting(shared.trust.revoked.back(), survey_, shared)
                             : Strings{each.subject};
      if (own != nullptr && contains(names, own->member.label())) each.command = "etcdboot apply";
      findings.push_back(std::move(each));
    }
    hints_ = hint_at_backups(shared);
    for (auto each : describe_overrides(survey_, shared, shared.values)) {
      each.severity = Severity::hint;
      hints_.push_back(std::move(each));
    }
    append(findings, check_stored_trust(shared));
    append(findings, describe_trust(survey_, shared));
    if (own != nullptr) {
      append(findings, check_not_replayed(shared.upload, node::load_upkeep(world_.files, node_.identity)));
      append(findings, check_kubeadm_config(world_, node_.state));
    }
    if (shared.backup) append(findings, backups(*shared.backup, shared));
    return findings;
  }

  Findings space(const etcd::Client& client) {
    const auto* own = own_health();
    SpaceView view{.own = own != nullptr ? own->member.id : 0};
    for (const auto& health : survey_.members) {
      const auto id = health.member.id;
      const auto* report = shared_.report_of(id);
      view.quotas[id] = known_quota(id, metrics_[id], is_own_ ? node_ : NodeView());
      const bool is_cramped =
          &health == own && health.status
              ? !check_defrag_room("", *health.status, world_.files.free_space(node_.data.directory)).empty()
              : report != nullptr && report->lacks_room;
      if (is_cramped) view.cramped.push_back(id);
      if (&health != own || report == nullptr) continue;
      view.sets_own_quota =
          std::ranges::count(report->own_values, "quota-backend-bytes", &cluster::OwnValue::name) != 0;
      view.is_behind = is_behind();
    }
    auto findings = diagnose_space(survey_, view);
    // These say more than what `status` has found.
    std::erase_if(findings_, [&](const Finding& each) {
      return first_where(findings, [&](const Finding& other) { return is_same(each, other); }) != nullptr;
    });
    if (findings.empty()) return findings;
    world_.if_possible("the largest prefixes are not known: ", [&] {
      auto member = choose_reading_member(client, survey_, view.own);
      const auto largest = describe_largest_prefixes(world_, std::move(member), std::min<Duration>(timeout_, 30s));
      if (!largest.empty())
        findings.front().message +=
            "; the largest prefixes are " + largest + ", and `etcdboot keys usage` adds their history";
    });
    return findings;
  }

  Findings readiness(etcd::Client& client) {
    const bool has_member = own_health() != nullptr && node_.member;
    if (has_member) append(hints_, hint_at_upkeep(node_.require_member(), observe_upkeep(checker_, client)));
    append(hints_, hint_at_members(survey_, has_member ? node_.member : std::nullopt));
    if (shared_.reports.empty()) return {};
    const auto issued = is_own_ ? observe_issued(world_, node_, client, shared_.trust)
                                : cluster::read_issued(client, node_.certificates[pki::Role::ca].certificate);
    append(hints_, hint_at_former_members(survey_, shared_, node_, issued));
    return {};
  }

  // Doctor downloads nothing, so it goes by the snapshots' names.
  void look_for_the_latest_snapshot() {
    const auto store = observe_store(world_, backup_settings_in(node_.backup_config()), 5s);
    if (store.fault) {
      obstacles_.of_store = store.fault->what;
      return;
    }
    try {
      obstacles_.must_open_a_snapshot = choose_latest(store, request_of(node_, world_.clock.now())).must_be_opened;
    } catch (const Error& error) {
      obstacles_.of_store = std::string(error.what()) + "; " + error.problems().front().fix;
    }
  }

  Findings advice() {
    if (std::ranges::any_of(findings_, [](const Finding& each) { return each.command.runs(restore_latest); }))
      look_for_the_latest_snapshot();
    const bool is_as_rendered = is_own_ && !node_.is_changed_outside();
    const bool is_too_old = exit_cause_ == etcd::ExitCause::version;
    obstacles_.can_start_as_it_is = is_as_rendered && node_.data.is_open.is_no() && !is_too_old;
    for (auto& each : findings_) {
      const bool is_about_exit = each.id == ProblemId::member_down || each.id == ProblemId::crash_loop;
      // An apply would only start the same release again.
      if (is_about_exit && is_too_old && is_as_rendered && !is_behind()) each.command = {};
    }
    findings_ = with_working_commands(worst_first(findings_), survey_, obstacles_, target_);
    return {};
  }

  bool is_behind() const {
    return config_state(shared_.report_of(node_.identity.member_id), shared_) == ConfigState::behind;
  }

  Findings backups(const backup::Settings& settings, SharedView shared) {
    const auto store = observe_own_backups(world_, node_, shared, survey_.cluster_id, {timeout_});
    const auto newest = newest_backup(store.newest, node_.identity.member_id, survey_, shared, node_.now);
    append(hints_, hint_at_old_versions(shared));
    // This look at the store is fresher than this node's report.
    if (!store.fault) shared.reports.erase(node_.identity.member_id);
    auto findings = check_backup_age(settings, newest, node_.now);
    append(findings, check_reported_backups(survey_, shared));
    // This shell may lack credentials that the timer has.
    if (store.fault)
      findings.push_back({store.fault->id, Severity::warning, settings.to, store.fault->what, store.fault->fix});
    return findings;
  }

  const Checker& checker_;
  const World& world_;
  const ClusterTarget& target_;
  Duration timeout_;
  NodeView node_;
  bool is_own_;
  Obstacles obstacles_;
  std::optional<ClusterAccess> access_;
  cluster::Survey survey_;
  std::map<etcd::Id, etcd::Metrics> metrics_;
  SharedView shared_;
  etcd::ExitCause exit_cause_ = etcd::ExitCause::unknown;

  Findings findings_;
  Findings hints_;
};

// The first finding that advises to destroy something, and that the look before did not.
Finding* first_unconfirmed(Findings& findings, const Findings& before) {
  return first_where(findings, [&](const Finding& each) {
    return advises_to_destroy(each) &&
           std::ranges::none_of(before, [&](const Finding& other) { return is_same(each, other); });
  });
}

}  // namespace

DoctorReport doctor(const World& world, const ClusterTarget& target, const Controls& controls,
                    const Rehearse& rehearse) {
  const Checker checker(world, controls, target);
  Findings before;
  auto report = Doctor(checker, rehearse).run();
  // A look takes time, in which a join may end or a member come back.
  for (int looks = 1; looks < 3 && first_unconfirmed(report.findings, before) != nullptr; ++looks) {
    world.events.step("looking again, before advice that cannot be undone");
    world.clock.pause(2s);
    before = std::exchange(report, Doctor(checker, rehearse).run()).findings;
  }
  while (auto* fresh = first_unconfirmed(report.findings, before)) {
    fresh->fix = "run this again, as the cluster is changing";
    fresh->command = {};
  }
  report.findings = worst_first(with_ignored(std::move(report.findings), controls));
  return report;
}

}  // namespace etcdboot::phases
