#include "phases/maintain/pass.hpp"

#include "lib/certs/renewal.hpp"
#include "phases/apply/apply.hpp"
#include "phases/certs/renew.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/histories.hpp"
#include "phases/checks/room.hpp"
#include "phases/maintain/backups.hpp"
#include "phases/maintain/database.hpp"
#include "phases/maintain/metrics.hpp"
#include "phases/maintain/tasks.hpp"
#include "phases/status/check_standing.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/upgrade_snapshot.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/upkeep.hpp"
#include "phases/views/issued.hpp"

namespace etcdboot::phases {
namespace {

struct ClusterView {
  cluster::Survey survey;
  SharedView shared;
  cluster::History history;
  /// Whether no other copy of the data runs.
  bool is_undisputed = true;
};

Intent intent_of_pass(Intent::Reach reach, OnUnfinished on_unfinished) {
  return {.command = "maintain", .reach = reach, .on_unfinished = on_unfinished, .turn = Intent::Turn::no_hurry};
}

// Each task has an executor of its own, so that the node is kept from other commands only while one changes it.
class MaintainPass {
  using Reach = Intent::Reach;

 public:
  /// `whole` is the executor of the whole pass, which has only housekeeping to do.
  MaintainPass(Executor& whole, const MaintainRequest& request)
      : whole_(whole),
        world_(whole.world),
        request_(request),
        controls_(request.controls),
        node_(whole.observer.node(OnDamage::pass_over)) {
    node_.require_member();
    controls_.force = true;  // Nobody is there to answer.
    upkeep_ = node::load_upkeep(world_.files, node_.identity);
  }

  PassResult run() {
    for (const auto& each : tasks()) run_task(each);
    note_changes();
    tasks_.attempt("report", [this] { save_notes(); });
    report_.newest_backup = upkeep_.backup.newest;
    if (seen_) {
      const auto own = report_of(node_, upkeep_);
      report_.config = config_state(&own, shared());
      report_.newest_backup = has_read_store()
                                  ? newest_backup(backups_->newest, node_.identity.member_id, survey(), shared(), now())
                                  : std::max(report_.newest_backup, newest_backup({}, 0, survey(), shared(), now()));
    }
    tasks_.attempt("metrics", [this] { write_metrics(); });
    report_.failures = tasks_.failures();
    return {report_, database_ ? database_->load() : DatabaseLoad()};
  }

 private:
  enum class Needs { nothing, quorum, quorum_and_one_history, all_that_and_store };
  using Retry = Tasks::Retry;
  struct Task {
    /// The task's name in the report and in the metrics.
    const char* name;
    const char* step;
    Needs needs;
    void (MaintainPass::*run)();
    Retry retry = Retry::at_each_pass;
  };

  static std::vector<Task> tasks() {
    using enum Needs;
    return {{"unfinished", "unfinished", nothing, &MaintainPass::settle, Retry::slowly},
            {"trust", "ownTrust", nothing, &MaintainPass::take_up_own_trust},
            {"certificates", "keys", nothing, &MaintainPass::close_keys},
            {"certificates", "renewal", nothing, &MaintainPass::renew, Retry::slowly},
            {"cluster", "cluster", nothing, &MaintainPass::look},
            {"backup", "changes", quorum, &MaintainPass::save_changes},  // Before all that compacts, or takes long.
            {"trust", "trust", quorum, &MaintainPass::keep_up_trust},
            {"certificates", "record", quorum, &MaintainPass::complete_record},
            {"upgrade", "upgrade", quorum, &MaintainPass::save_for_replaced_binary, Retry::slowly},
            {"config", "config", quorum_and_one_history, &MaintainPass::take_up_config},
            {"compaction", "compaction", quorum_and_one_history, &MaintainPass::compact},
            {"defrag", "defrag", quorum_and_one_history, &MaintainPass::defragment, Retry::slowly},
            {"report", "report", quorum, &MaintainPass::send},  // Before a backup too, which may take long.
            {"backup", "storedTrust", quorum, &MaintainPass::store_trust, Retry::slowly},
            {"backup", "backup", quorum, &MaintainPass::save_backup, Retry::slowly},
            {"prune", "prune", all_that_and_store, &MaintainPass::prune, Retry::slowly},
            {"report", "report", quorum, &MaintainPass::send},
            {"backup", "lateChanges", quorum, &MaintainPass::catch_up}};
  }

  std::time_t now() const { return world_.clock.now(); }

  Executor executor_for(Reach reach) const { return {world_, controls_, intent_of_pass(reach, OnUnfinished::leave)}; }

  void run_task(const Task& each) {
    if (each.needs != Needs::nothing && (!seen_ || (each.needs != Needs::quorum && !seen_->is_undisputed)))
      return tasks_.leave_out(each.step);
    if (each.needs == Needs::all_that_and_store && shared().backup && !has_read_store())
      return tasks_.leave_out(each.step);
    tasks_.run(each.name, each.step, request_.controls.force ? Retry::at_each_pass : each.retry,
               [&] { (this->*each.run)(); });
  }

  void note_done(const std::string& name, const Executor& executor) {
    if (executor.changes() != 0) add_once(report_.done, name);
  }

  /// Ends the pass if the node has been reset or restored since it began, as all that it knows is then about
  /// another member.
  void look_at_node() {
    auto fresh = whole_.observer.node(OnDamage::pass_over);
    if (!fresh.member || fresh.identity.member_id != node_.identity.member_id ||
        fresh.identity.cluster_id != node_.identity.cluster_id) {
      tasks_.end();
      throw Error(Exit::preflight, ProblemId::node_busy,
                  "this node's member has changed, so the rest is left to the next pass", "");
    }
    node_ = std::move(fresh);
  }

  void settle() {
    const bool has_journal = node::has_journal(world_.files);
    if ((!has_journal && world_.api_server.findings().empty()) || node::Guard::is_taken(world_.files)) return;
    if (has_journal && !request_.applies && !node_.data.is_open.is_no()) {
      auto executor = executor_for(Reach::node);
      executor.housekeeping([&] { world_.api_server.release(0s); });
      throw Error(Exit::preflight, ProblemId::unfinished,
                  "a command on this node was cut short, and settling that may restart etcd",
                  "run that command again, or `etcdboot apply`");
    }
    note_done("unfinished", Executor(world_, controls_, intent_of_pass(Reach::node, OnUnfinished::settle_or_refuse)));
    look_at_node();
  }

  void close_keys() {
    if (node_.open_keys.empty()) return;
    auto executor = executor_for(Reach::node);
    close_open_keys(executor);
    note_done("certificates", executor);
    look_at_node();
  }

  void renew() {
    Strings names;
    for (const auto role : certs::roles_due(node_.certificates, now())) {
      if (certs::can_renew_alike(node_.certificates, role)) names.emplace_back(pki::info(role).name);
    }
    if (names.empty()) return;

    auto controls = controls_;
    controls.force = false;  // With --force a renewal would drop the names that it cannot keep.
    renew_certificates(world_, {.controls = controls, .names = names, .is_timed = true});
    add_once(report_.done, std::string("certificates"));
    look_at_node();
  }

  // This needs no cluster, since a revocation list that is missing shuts every client out.
  void take_up_own_trust() { take_up(cluster::own_trust(node_.certificates)); }

  void take_up(const cluster::Trust& trust) {
    if (trust.order == 0 || node_.journal) return;
    auto executor = executor_for(Reach::cluster);
    take_up_trust(executor, node_, trust);
    note_done("trust", executor);
  }

  void keep_up_trust() {
    auto executor = executor_for(Reach::cluster);
    auto findings = check_stored_trust(shared());
    if (!node_.journal) append(findings, keep_trust(executor, {client(), survey(), node_, seen_->shared}));
    note_done("trust", executor);
    executor.require(findings);
  }

  void complete_record() {
    const auto count = node::count_issued(world_.files);
    if (count == upkeep_.recorded || !survey().alarms.empty()) return;
    const auto issued = observe_issued_here(world_, node_, shared().trust);
    whole_.housekeeping([&] { etcd::retrying(client(), 3s, [&] { cluster::record_issued(client(), issued); }); });
    upkeep_.recorded = count;
  }

  void look() {
    database_.reset();
    backups_.reset();
    seen_.reset();
    auto executor = executor_for(Reach::cluster);
    // An etcd without its database gives no sound snapshot, and must not restart.
    executor.require(check_holds_database(world_, node_));
    auto& access = whole_.observer.connect(node_);
    auto survey = last_survey_.emplace(whole_.observer.survey(std::min<Duration>(executor.timeout(), 30s)));
    const auto copies = observe_copies(world_, node_, access, survey);
    const auto disputes = check_one_history(copies);
    tasks_.attempt("history", [&] { executor.require(disputes); });
    executor.require(check_quorum(survey));
    if (survey.find(node_.identity.member_id) == nullptr)
      throw Error(Exit::failed, ProblemId::not_a_member, "this node is not in the cluster's member list",
                  "see `etcdboot doctor`");

    auto shared = etcd::retrying(
        access.client, 3s, [&] { return observe_shared_trust(access.client, survey.cluster_id, node_.certificates); });
    // Whoever is being revoked may have spoilt the stored config.
    if (shared.trust.text != node_.certificates.trust) tasks_.attempt("trust", [&] { take_up(shared.trust); });
    shared = etcd::retrying(access.client, 3s, [&] { return with_stored_config(access.client, shared); });
    executor.require(check_not_replayed(shared.upload, upkeep_));
    // A new config may be the repair.
    if (std::exchange(upkeep_.newest_upload, shared.upload.order) != shared.upload.order) {
      for (auto& each : upkeep_.failing) each.second.tries = 0;
    }
    if (!contains(Strings{shared.upload.id(), shared.trust.id(), cluster::after_kubeadm}, upkeep_.attempt.upload))
      upkeep_.attempt = {};
    upkeep_.backup_period = shared.backup ? static_cast<std::uint64_t>(shared.backup->every / 1s) : 0;
    if (const auto store = shared.backup ? shared.backup->to : ""; upkeep_.backup.store != store)
      upkeep_.backup = {store};
    // While another copy of the data runs, the exact time at which this one was last live decides between them.
    whole_.housekeeping([&] { note_last_seen(world_, access.client, node_, disputes.empty() ? 10min : 0min); });
    auto history = copies.own.history;
    history.name = backup::HistoryName::of(survey.cluster_id, shared.upload.founding_mark);
    seen_ = std::make_unique<ClusterView>(
        ClusterView{std::move(survey), std::move(shared), std::move(history), disputes.empty()});
    database_ = std::make_unique<DatabaseUpkeep>(node_, seen_->survey, upkeep_.database);
  }

  // These accessors may be used only after the cluster has been observed successfully.
  etcd::Client& client() { return whole_.observer.client(); }
  const cluster::Survey& survey() const { return seen_->survey; }
  const SharedView& shared() const { return seen_->shared; }

  void take_up_config() {
    const auto upload = request_.applies ? rollout_due(report_of(node_, upkeep_), shared()) : "";
    if (upload.empty()) return;

    const auto wait = [&](const std::string& reason) {
      world_.events.step((upload == shared().upload.id()  ? "the stored config is not applied: "
                          : upload == shared().trust.id() ? "the restart for the record of trust waits: "
                                                          : "what kubeadm has written stays for now: ") +
                         reason);
    };
    if (node_.is_stopped()) return wait(is_stopped_by_hand);
    if (node_.state.failed_attempt.upload == upload) return wait("it has failed here; see `etcdboot status`");
    if (const auto holder = cluster::lock_holder(client()))
      return wait("the cluster's lock is held for " + holder->work);

    std::optional<Error> failure;
    try {
      auto executor = executor_for(Reach::node);
      ApplyRequest timed;
      timed.timed_upload = shared().upload.id();
      apply(executor, timed, layers::read_user_config(world_.files, {}));
    } catch (const Error& error) {
      failure = error;
    }
    look_at_node();
    const bool has_failed = node_.state.failed_attempt.upload == upload;
    upkeep_.attempt = failure && !has_failed ? attempt_after(*failure, upload) : cluster::Attempt();
    if (failure && !has_failed && upkeep_.attempt.kind != cluster::Attempt::Kind::refused &&
        !world_.cancellation.is_due()) {
      return wait(failure->problems().front().what);
    }

    // A pass that is told to stop must not leave the others waiting for it.
    report_quietly(executor_for(Reach::cluster));
    tasks_.attempt("cluster", [this] { look(); });
    if (failure) throw Error(*failure);
    add_once(report_.done, std::string("config"));
  }

  // A package may replace the binary, and the member's next start is then an upgrade that nobody has prepared.
  void save_for_replaced_binary() {
    const auto version = report_of(node_, upkeep_).replaced_by;
    if (!version.empty() && version != upkeep_.saved_for) {
      auto executor = executor_for(Reach::node);
      executor.require(check_worth_saving(survey()));
      executor.require(check_snapshot_room(database_to_copy(survey()), world_.files.free_space(node::backups_dir)));
      executor.run(std::string("save a snapshot in ") + node::backups_dir + ", as the binary is now etcd " + version,
                   [&] { save_upgrade_snapshot(world_, client(), executor.timeout()); });
      note_done("upgrade", executor);
    }
    upkeep_.saved_for = version;
  }

  void on_database(const std::string& name, const std::function<void(Executor&)>& work) {
    auto executor = executor_for(Reach::cluster);
    const auto& access = whole_.observer.cluster();
    executor.observer.use({access.client.at(access.client.endpoints()), access.leads});
    work(executor);
    note_done(name, executor);
  }

  void compact() {
    on_database("compaction",
                [this](Executor& executor) { database_->compact(executor, shared(), changes_.saved_up_to()); });
  }

  void defragment() {
    if (contains(report_.done, "config")) return;  // A restart may have changed who leads, so the next pass decides.
    on_database("defrag", [this](Executor& executor) { database_->defragment(executor); });
  }

  bool has_read_store() const { return backups_ && backups_->newest; }

  // Null if there is no store. It refers to what the pass has seen last.
  BackupUpkeep* backups() {
    if (const auto& settings = shared().backup; settings && !backups_) {
      const BackupRound round{client(), survey(), shared(), node_, seen_->history};
      backups_ = std::make_unique<BackupUpkeep>(round, *settings, upkeep_.backup, changes_);
    }
    return backups_.get();
  }

  void on_store(const std::function<void(BackupUpkeep&, Executor&)>& work, const char* done = "backup") {
    if (backups() == nullptr) return;
    auto executor = executor_for(Reach::cluster);
    try {
      work(*backups(), executor);
      note_done(done, executor);
    } catch (const Error& error) {
      // The words of one failure differ from pass to pass, and the report is to change only with the cause.
      const auto& first = error.problems().front();
      if (upkeep_.backup.fault.empty() || upkeep_.last_failure.id != name_of(first.id))
        upkeep_.backup.fault = first.what;
      throw;
    }
  }

  void save_changes() {
    const bool has_failed = upkeep_.failing.contains("changes") || upkeep_.failing.contains("lateChanges");
    on_store([&](BackupUpkeep& store, Executor& executor) { store.save_changes(executor, has_failed); }, "changes");
  }

  // Other work may have taken long, and has been a change itself.
  void catch_up() {
    const bool has_done_more = report_.done.size() > (contains(report_.done, "changes") ? 1U : 0U);
    if ((has_done_more || sent_) && !upkeep_.failing.contains("changes"))
      on_store([](BackupUpkeep& store, Executor& executor) { store.catch_up(executor); });
  }

  void note_changes() {
    if (!last_survey_ || !last_survey_->quorum.is_yes()) return;  // Then there are none.
    const bool is_on = seen_ ? shared().backup && shared().backup->is_continuous : upkeep_.saved_revision != 0;
    changes_.note_in(upkeep_, is_on, now());
  }

  void store_trust() {
    on_store([](BackupUpkeep& store, Executor& executor) { store.store_trust(executor); });
  }

  void save_backup() {
    on_store([&](BackupUpkeep& store, Executor& executor) {
      store.save_if_due(executor, [&] { tasks_.attempt("report", [this] { send(); }); });
    });
    if (!upkeep_.failing.contains("storedTrust") && !upkeep_.failing.contains("changes")) upkeep_.backup.fault.clear();
  }

  // Where another copy of the data runs, its snapshots may have the same names. So this needs one history.
  void prune() {
    if (backups() == nullptr) return;
    auto executor = executor_for(Reach::cluster);
    backups()->prune(executor);
    note_done("prune", executor);
  }

  void send() {
    // Under an alarm etcd takes no write, which is no fault of this node's.
    if (survey().alarms.empty()) whole_.housekeeping([this] { send_if_new(); });
  }

  void send_if_new() {
    const auto id = node_.identity.member_id;
    const auto* stored = sent_ ? &*sent_ : shared().report_of(id);
    if (stored == nullptr || *stored != report_of(node_, upkeep_)) {
      // Another command may have changed the node since this pass began.
      look_at_node();
      const auto own = report_of(node_, upkeep_);
      try {
        etcd::retrying(client(), 3s, [&] { send_report(world_, client(), node_, own); });
      } catch (const Error&) {
        look_at_node();  // A reset may have taken the key away just now.
        throw;
      }
      sent_ = own;
    }
    drop_reports_of_former_members(client(), survey(), seen_->shared.reports);
  }

  void save_notes() {
    if (database_) world_.if_possible("", [&] { database_->take_notes(whole_); });
    whole_.housekeeping([&] { node::save_upkeep(world_.files, node_.identity, upkeep_); });
  }

  void write_metrics() {
    if (request_.metrics_file.empty()) return;
    node_.now = now();
    PassOutcome outcome{
        report_.config, report_.newest_backup, {"history"}, tasks_.failures(), check_standing_of_node(node_)};
    for (const auto& each : tasks()) add_once(outcome.tasks, std::string(each.name));
    // A task may have cleared an alarm, or shrunk the database.
    world_.if_possible("", [&] {
      auto& access = last_survey_ ? whole_.observer.cluster() : whole_.observer.connect(node_);
      outcome.survey =
          access.with_versions(last_survey_ && report_.done.empty() ? *last_survey_ : access.survey_briefly(3s));
    });
    if (seen_) {
      auto told = shared();
      told.reports[node_.identity.member_id] = report_of(node_, upkeep_);
      append(outcome.standing,
             check_standing_of_cluster(outcome.survey.is_guessed() ? survey() : outcome.survey, told));
    }
    whole_.housekeeping([&] {
      world_.files.write(host::absolute(request_.metrics_file), metrics_page(node_, upkeep_, outcome), 0644);
    });
  }

  Executor& whole_;
  const World& world_;
  const MaintainRequest& request_;
  Controls controls_;
  NodeView node_;
  node::Upkeep upkeep_;
  /// Null unless a quorum has returned a stored config that can be acted on.
  std::unique_ptr<ClusterView> seen_;
  /// Also if it shows no quorum.
  std::optional<cluster::Survey> last_survey_;
  std::unique_ptr<DatabaseUpkeep> database_;
  std::unique_ptr<BackupUpkeep> backups_;
  ChangesSeen changes_;
  std::optional<cluster::Report> sent_;
  Tasks tasks_{whole_, upkeep_};
  MaintainReport report_;
};

}  // namespace

PassResult run_pass(Executor& executor, const MaintainRequest& request) {
  return MaintainPass(executor, request).run();
}

}  // namespace etcdboot::phases
