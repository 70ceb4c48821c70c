#include "phases/apply/operation.hpp"

#include "lib/certs/keys.hpp"
#include "lib/certs/rollback.hpp"
#include "lib/cluster/membership.hpp"
#include "lib/etcd/peer.hpp"
#include "phases/apply/peers.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/founders.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/steps/restart_lock.hpp"
#include "phases/steps/waits.hpp"

namespace etcdboot::phases {
namespace {

using Restart = supervisor::Service::Restart;

class ApplyOperation : public RecordedOperation<node::ApplyRecord> {
  using Stage = node::ApplyRecord::Stage;

 public:
  /// `fresh` is null for a change that is resumed.
  ApplyOperation(Executor& executor, node::ApplyRecord record, const Locked<ChangePlan>* fresh,
                 certs::Certificates certificates = {})
      : RecordedOperation(executor, std::move(record)),
        service_(world_.supervisor.member()),
        fresh_(fresh),
        certificates_(std::move(certificates)),
        old_(world_.saved_member(record_.old_member)),
        next_(world_.saved_member(record_.new_member)) {}

  // Once the new definition is installed, undoing costs one more restart, so the new process must be judged first.
  Progress progress() override {
    const auto installed = world_.supervisor.installed();
    if (installed && !contains(Strings{record_.old_member, record_.new_member, record_.fallback_member}, *installed))
      return Progress::superseded;
    return record_.stage == Stage::restarting && installed == record_.new_member ? Progress::committed
                                                                                 : Progress::undoable;
  }

  bool is_undone_on_failure() override { return !has_worked_ && (fresh_ != nullptr || has_failed_); }

  std::vector<Part> parts() override {
    const auto change = [this] {
      try {
        fresh_ != nullptr ? begin() : rejoin_restart();
        await_member();
      } catch (const Error& error) {
        fault_ = error.problems().front().what;
        is_interrupted_ = world_.cancellation.is_due();
        throw;
      }
    };
    return {change, [this] { finish(); }};
  }

  std::string undo() override {
    note_failure();
    const auto installed = world_.supervisor.installed();
    const bool is_untouched =
        installed == record_.old_member && record_.stage != Stage::undoing && record_.old_member != record_.new_member;
    // A peer URL that was only being corrected must not be made wrong again.
    if (fresh_ == nullptr && record_.stage == Stage::moving) return "";
    const bool stays_as_it_runs = record_.stage == Stage::moving || (fresh_ == nullptr && is_untouched);
    // The disk may be full, which must not keep the member down.
    world_.events.warn_on_failure([&] {
      if (!stays_as_it_runs) executor_.enter(record_, Stage::undoing);
    });
    put_certificates_back(world_, next_.certificates_dir(), record_.certificates);
    const auto kept = stays_as_it_runs ? old_ : start_earlier(installed);
    restore_peer_urls(kept);
    if (kept.text() == old_.text()) return "rolled back: the member runs as before" + snapshot_note();
    save_member_state(world_, node::load_state_or_none(world_.files), kept, {});
    close_former_places(world_, kept, record_.next, old_);
    return (kept.has_same_data(old_)
                ? std::string("rolled back the flags; the new ") + kept.terms().source + " stays, since " +
                      (kept.runs_host_binary() && kept.has_same_program(old_)
                           ? "it has replaced the old one"
                           : "the cluster may have moved to its version")
                : "rolled back all but the data's new place") +
           snapshot_note();
  }

  Problem what_stays() const override {
    return {{}, "the member stays set to start with the change", "run `etcdboot apply` again"};
  }

 private:
  std::string snapshot_note() const {
    return record_.snapshot.empty() ? "" : "; the snapshot from before the upgrade is " + record_.snapshot;
  }

  /// Whether only a restart is wanted. A supervisor does not restart a member whose definition runs alike.
  bool is_same() const { return world_.format().runs_alike(old_, next_); }

  ClusterAccess access(const member::Spec& member) const {
    auto endpoints = member.local_endpoints();
    append(endpoints, record_.endpoints);
    const auto credentials = credentials_of(world_, member);
    auto peers = member.peer_urls();
    append(peers, record_.next.peer_urls);
    return {{world_.network(), endpoints, credentials.client, record_.next.cluster_id},
            {credentials.peer, peers, {record_.next.cluster_id, {}}}};
  }

  // Other nodes must know of the attempt before they get the lock, even if this node is cut off or killed.
  void announce_attempt() const {
    if (record_.upload.empty()) return;
    fresh_->plan.view.is_timed ? send_report(world_) : report_quietly(executor_);
  }

  // Notes the failure, which keeps every timer from trying this upload again.
  void note_failure() const {
    const bool was_tried = has_failed_ || (has_restarted_ && !is_interrupted_);
    if (record_.upload.empty() || !was_tried) return;
    // The disk may be full, which must not keep the member down.
    world_.events.warn_on_failure([&] {
      auto state = node::load_state(world_.files);
      state.failed_attempt = {cluster::Attempt::Kind::failed, record_.upload, fault_};
      node::save_state(world_.files, state);
    });
  }

  void begin() {
    const auto& plan = fresh_->plan;
    announce_attempt();
    write_certificates(world_, plan.rendered.needs.directory, certificates_);
    if (plan.moves && plan.updates_first()) {
      auto client = access(old_).client;
      cluster::update_peer_urls(client, record_.member_id, record_.new_peer_urls, executor_.timeout());
      fresh_->confirm();
    }
    world_.cancellation.check();
    if (!plan.restarts) return service_.start(next_);
    if (plan.restart_due == node::RestartDue::member_and_clients) world_.api_server.hold_for_new_ca();
    if (plan.view.survey.voters() == 1) world_.api_server.hold_for_outage();
    was_reached_ = PeerPort(world_, old_, record_.next.peer_urls).longest_connection() >= 0s;
    world_.events.step("restarting " + next_.name());
    has_restarted_ = true;
    service_.restart(old_, next_, plan.is_carried_by_others() && !is_same() ? Restart::steadily : Restart::quickly,
                     executor_.timeout());
  }

  void rejoin_restart() {
    const node::Data data(world_.files, next_);
    // The old process may still be on its way out, and must not be taken for the new one.
    executor_.await([&]() -> std::optional<Pending> {
      if (data.process() <= 0 || is_same() || world_.supervisor.status(next_).runs_installed) return std::nullopt;
      return Pending{"the old etcd to stop", 0, 0, "", "check that its supervisor runs"};
    });
    const auto lock = data.process() == 0 ? lock_for_restart(executor_, next_) : nullptr;
    if (data.process() != 0) return service_.start(next_);
    world_.events.step("restarting " + next_.name());
    service_.restart(old_, next_, Restart::quickly, executor_.timeout());
  }

  // After a kill, much else may have happened. A member is faulted only if the others could have given it quorum.
  bool is_change_to_blame() const {
    if (fresh_ != nullptr || !record_.had_quorum) return record_.had_quorum;
    const auto survey = access(next_).survey();
    const auto* own = survey.find(record_.member_id);
    const auto is_shut_out = [](const cluster::MemberHealth& each) {
      return each.presence == cluster::Presence::hidden;
    };
    return own != nullptr && !own->votes() && survey.majority_may_live &&
           first_where(survey.members, is_shut_out) == nullptr;
  }

  void await_member() {
    StartingMember starting(world_, service_, next_);
    try {
      starting.await_healthy(record_.had_quorum ? executor_.timeout() : std::min<Duration>(executor_.timeout(), 30s));
    } catch (const supervisor::StartFailed&) {
      has_failed_ = true;
      throw;
    } catch (const Error& error) {
      if (world_.cancellation.is_due()) throw;
      has_failed_ = !world_.supervisor.status(next_).runs_installed || is_change_to_blame();
      if (has_failed_) throw;
      world_.events.warn(
          std::string(error.what()) + "; the change stays, as " +
          (record_.had_quorum ? "nothing shows that it is the cause" : "the cluster had no quorum before either") +
          ". Run apply again once the cluster serves");
      return;
    }
    status_ = starting.status();
    has_failed_ = record_.member_id != 0 && status_->member_id != record_.member_id;
    if (has_failed_) throw Error("etcd has come up as another member, " + etcd::to_string(status_->member_id));
    record_.member_id = status_->member_id;
    if (record_.new_peer_urls.empty()) return require_peers_connect();
    try {
      await_peer_url();
    } catch (const Error&) {
      // Going back stops a member that serves, which only the user's own apply may do, and only if quorum holds.
      has_failed_ = fresh_ == nullptr && is_rerun(record_, executor_.intent()) && !world_.cancellation.is_due() &&
                    check_restart(access(next_).survey(), record_.member_id).empty();
      throw;
    }
  }

  void require_peers_connect() {
    // `up` corrects the member list only afterwards.
    const bool has_moved = !net::same_urls(old_.peer_urls(), next_.peer_urls());
    const auto listeners = next_.peer_listeners();
    if (record_.endpoints.empty() || has_moved || std::ranges::any_of(listeners, &net::Url::is_unix)) return;
    const auto reach = await_peers(world_, next_, record_.next.peer_urls, was_reached_,
                                   std::clamp<Duration>(executor_.timeout(), 5s, 15s));
    if (reach.is_reached) return;
    const auto what =
        "no other member can connect to this one's peer port" + (reach.fault.empty() ? "" : ": " + reach.fault);
    has_failed_ = !is_same() && (was_reached_ || !reach.fault.empty()) &&
                  (fresh_ != nullptr || check_restart(access(next_).survey(), record_.member_id).empty());
    if (!has_failed_) return world_.events.warn(what + "; see `etcdboot doctor` on another member");
    throw Error(Exit::failed, ProblemId::peer_reachable, what,
                "check listen-peer-urls and the flags that begin with peer-, which are to let the other members in");
  }

  // A stale peer URL looks healthy until another member stops, since a member also dials out.
  void await_peer_url() {
    // The member serves, so there is a quorum to give the lock, though there may have been none before.
    const bool lacks_lock = fresh_ == nullptr || (!fresh_->lock && !fresh_->plan.view.is_local);
    const auto lock = lacks_lock ? lock_for_restart(executor_, next_) : nullptr;
    auto reach = access(next_);
    auto& client = reach.client;
    cluster::update_peer_urls(client, record_.member_id, record_.new_peer_urls, executor_.timeout());
    world_.events.step("the member's peer URL is now " + net::comma_list(record_.new_peer_urls));
    executor_.await([&]() -> std::optional<Pending> {
      for (const auto& answer : etcd::ask_peers(world_.network(), record_.new_peer_urls, reach.leads.peer_tls)) {
        // Behind NAT a member may not reach its own address. A voter's connection to it is proof enough.
        if (answer.is_refusal) return Pending{"the new peer URL to answer", 0, 0, answer.fault};
      }
      const auto list = etcd::retrying(client, executor_.timeout(), [&] { return client.members(); });
      return list.members.size() == 1 ? std::nullopt : awaited_inbound(world_, next_, {}, reach.leads.peer_tls);
    });
  }

  void finish() {
    has_worked_ = true;
    save_member_state(world_, record_.next, next_,
                      status_ ? etcd::Identity{status_->cluster_id, status_->member_id} : etcd::Identity());
    close_former_places(world_, next_, record_.next, old_);
    // After a kill, the process that runs may be the old one.
    if (has_restarted_) node::clear_restart_due(world_.files);
    if (status_) world_.events.step(next_.name() + " is healthy on etcd " + status_->version);
  }

  // Only definitions that use the data's present place: an earlier place holds a stale copy, or nothing.
  std::vector<member::Spec> rollback_targets(const std::optional<std::string>& installed) const {
    std::vector<member::Spec> targets;
    if (old_.has_same_data(next_) || installed == old_.text()) targets.push_back(old_);
    if (!record_.fallback_member.empty()) {
      // Once the last member has run a new minor, the old binary refuses the data.
      const bool may_have_run = installed && installed != old_.text();
      const auto fallback = world_.saved_member(record_.fallback_member);
      if (fallback.has_same_data(next_)) targets.insert(may_have_run ? targets.begin() : targets.end(), fallback);
    }
    if (targets.empty()) targets.push_back(next_);
    for (auto& target : targets) {
      if (record_.member_id != 0 && !observe_data(world_, target).wal.may_hold_history())
        target = sealed(world_.format(), target);
    }
    return targets;
  }

  member::Spec start_earlier(const std::optional<std::string>& installed) {
    const auto timeout = std::max<Duration>(executor_.timeout(), 1min);
    std::string fault;
    std::unique_ptr<cluster::Lock> lock;
    for (const auto& target : rollback_targets(installed)) {
      if (!fault.empty()) world_.events.warn(fault);
      // Even after a failure here, the member must be set to start.
      world_.events.warn_on_failure([&] {
        const auto runs = [&] {
          return world_.supervisor.installed() == target.text() && observe_data(world_, target).is_open.is_yes();
        };
        if (fresh_ == nullptr && !lock && !runs()) lock = lock_for_restart(executor_, target);
        if (runs()) return;
        world_.events.step("restarting " + target.name() + " as it was");
        service_.restart(next_, target, Restart::quickly, timeout);
      });
      service_.start(target);
      try {
        StartingMember(world_, service_, target).await_alive(timeout);
        return target;
      } catch (const supervisor::StartFailed& error) {
        fault = error.what();
      }
    }
    // The member does not run on its old definition either, so nothing is left that a rerun could finish. The next
    // apply compares the peer URLs with the member list.
    world_.events.warn_on_failure([&] { restore_peer_urls(old_); });
    executor_.close_journal();
    throw Error("the rollback has not brought the member back: " + fault + snapshot_note(),
                "correct that, then run `etcdboot apply` again");
  }

  void restore_peer_urls(const member::Spec& member) {
    if (record_.new_peer_urls.empty() || record_.old_peer_urls.empty()) return;
    try {
      auto client = access(member).client;
      cluster::update_peer_urls(client, record_.member_id, record_.old_peer_urls, membership_patience(executor_));
    } catch (const etcd::Failure&) {
      // Without quorum the peer URLs cannot have been changed either.
      if (record_.had_quorum) throw;
    }
  }

  supervisor::Service& service_;
  const Locked<ChangePlan>* fresh_;
  certs::Certificates certificates_;
  member::Spec old_;
  member::Spec next_;
  /// The new member's status; nothing if it runs but has no quorum.
  std::optional<etcd::Status> status_;
  /// Whether the change is known to be bad, or known to be good.
  bool has_failed_ = false;
  bool has_worked_ = false;
  bool has_restarted_ = false;
  /// Whether another member had a connection to the old process.
  bool was_reached_ = false;
  bool is_interrupted_ = false;
  std::string fault_;
};

node::ApplyRecord record_of(const World& world, const ChangePlan& plan, const pki::Bundle& certificates,
                            const std::string& snapshot) {
  const auto& survey = plan.view.survey;
  const auto& next = plan.rendered.member();
  node::ApplyRecord record{plan.restarts ? node::ApplyRecord::Stage::restarting : node::ApplyRecord::Stage::moving,
                           plan.member_id()};
  record.old_member = plan.old().text();
  record.new_member = plan.restarts ? next.text() : record.old_member;
  record.fallback_member = fallback_member(plan);
  record.old_peer_urls = plan.listed_urls;
  if (plan.moves) record.new_peer_urls = next.peer_urls();
  record.endpoints = survey.endpoints(plan.member_id());
  record.had_quorum = survey.is_confirmed() || survey.members.size() == 1;
  if (plan.rendered.needs.directory == plan.view.node.certificates_dir)
    record.certificates = certs::replaced_certificates(plan.trusting, certificates);
  record.snapshot = snapshot;
  record.stamp = fresh_stamp(world);
  record.next = plan.next;
  record.upload = plan.rollout;
  return record;
}

}  // namespace

void change_member(Executor& executor, const Locked<ChangePlan>& locked, const std::string& snapshot) {
  const auto& world = executor.world;
  const auto& plan = locked.plan;
  auto certificates = certs::make_certificates(plan.certificates, world.clock.now());
  const auto record = record_of(world, plan, certificates.bundle, snapshot);
  if (plan.restarts && plan.view.survey.is_confirmed())
    hand_over_leadership(executor, plan.view.survey, record.member_id, plan.view.is_alone ? nullptr : check_restart);
  if (plan.restarts) back_up_installed(world, record.stamp);
  // The lock is renewed through the other members, and at last through this one at its new address.
  auto endpoints = record.endpoints;
  append(endpoints, plan.rendered.member().local_endpoints());
  append(endpoints, plan.old().local_endpoints());
  if (locked.lock) locked.lock->use(endpoints);
  locked.confirm();
  ApplyOperation operation(executor, record, &locked, std::move(certificates));
  executor.execute(operation);
}

std::unique_ptr<Operation> resume(Executor& executor, const node::ApplyRecord& record) {
  return std::make_unique<ApplyOperation>(executor, record, nullptr);
}

}  // namespace etcdboot::phases
