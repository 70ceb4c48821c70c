#include "phases/join/operation.hpp"

#include <fmt/core.h>

#include "lib/cluster/membership.hpp"
#include "phases/checks/founders.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/restart_lock.hpp"
#include "phases/steps/waits.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

using etcd::Cause;

Error learner_is_gone() {
  return {Exit::failed, ProblemId::not_a_member, "this node's learner has been removed from the cluster",
          "run the command again"};
}

class JoinOperation : public RecordedOperation<node::JoinRecord> {
  using Stage = node::JoinRecord::Stage;

 public:
  JoinOperation(Executor& executor, node::JoinRecord record, std::unique_ptr<cluster::Lock> lock)
      : RecordedOperation(executor, std::move(record)),
        member_(world_.saved_member(record_.member)),
        sealed_(sealed(world_.format(), member_)),
        credentials_(credentials_of(world_, member_)),
        client_(world_.network(), all_endpoints(), credentials_.client, record_.next.cluster_id),
        own_(world_, world_.supervisor.member(), member_),
        lock_(std::move(lock)) {}

  Progress progress() override {
    if (!contains(Strings{record_.member, sealed_.text()}, world_.supervisor.installed().value_or(record_.member)))
      return Progress::superseded;
    const auto survey =
        cluster::take_survey(client_, {credentials_.peer, record_.next.peer_urls, {record_.next.cluster_id, {}}}, 3s);
    const auto list = survey.list();
    const auto* listed = find_own(list);
    if (survey.is_confirmed() && listed == nullptr) {
      record_.stage = Stage::undoing;
    } else if ((listed != nullptr && !listed->is_learner) || calls_itself_a_voter()) {
      record_.stage = Stage::promoting;
    }
    return record_.stage == Stage::promoting ? Progress::committed : Progress::undoable;
  }

  bool is_undone_on_failure() override { return record_.stage != Stage::promoting || progress() == Progress::undoable; }

  std::vector<Part> parts() override {
    return {[this] { add_learner(); }, [this] { start(); }, [this] { seal(); }, [this] { promote(); },
            [this] { finish(); }};
  }

  std::string undo() override {
    // The disk may be full, which must not keep the learner in the cluster.
    world_.events.warn_on_failure([&] { executor_.enter(record_, Stage::undoing); });
    std::optional<Error> unfinished;
    bool is_voter = false;
    try {
      const auto list = etcd::retrying(client_, membership_patience(executor_), [&] { return client_.members(); });
      const auto* listed = find_own(list);
      is_voter = listed != nullptr && !listed->is_learner;
      if (listed != nullptr && !is_voter) cluster::remove_member(client_, listed->id, membership_patience(executor_));
    } catch (const Error& error) {
      unfinished = error;  // A learner has no vote, so it can be stopped all the same.
      is_voter = calls_itself_a_voter();
    }
    if (is_voter) {
      executor_.enter(record_, Stage::promoting);
      throw Error("someone else has promoted this member, so it keeps running");
    }
    world_.supervisor.tidy(executor_.timeout());
    world_.supervisor.member().stop(member_, supervisor::Service::Stop::for_fresh_start, executor_.timeout());
    set_data_aside(world_, member_, record_.stamp);
    if (unfinished) throw Error(*unfinished);
    return "the join is undone: the learner and the " + member_.definition() +
           " are removed, and the cluster is as it was";
  }

  Problem what_stays() const override {
    return {{},
            "this member may be a voter already, so it stays as it is",
            "run the same command again to finish the join; do not stop etcd. If it cannot finish, `etcdboot reset` "
            "leaves"};
  }

 private:
  // The members that the journal names may all have left since it was written.
  net::Urls all_endpoints() const {
    auto endpoints = record_.endpoints;
    append(endpoints, executor_.intent().endpoints);
    append(endpoints, member_.local_endpoints());
    return endpoints;
  }

  const etcd::Member* find_own(const etcd::MemberList& list) const {
    if (record_.member_id != 0) return list.find(record_.member_id);
    return first_where(list.members, [&](const etcd::Member& each) {
      return each.is_learner && net::same_urls(each.peer_urls, record_.peer_urls);
    });
  }

  bool calls_itself_a_voter() {
    return etcd::confirms([&] {
      const auto status = own_.client().status();
      return status.member_id == record_.member_id && !status.is_learner;
    });
  }

  void confirm_lock() {
    if (!lock_) lock_ = executor_.lock(client_, "the join of " + member_.name(), Executor::UnderAlarm::refuse);
    lock_->confirm();
  }

  void add_learner() {
    if (record_.member_id != 0) return;
    executor_.await([&]() -> std::optional<Pending> {
      try {
        // An add whose reply was lost shows in the list.
        const auto list = client_.members();
        const auto* added = find_own(list);
        if (added == nullptr) confirm_lock();
        record_.member_id = added != nullptr ? added->id : client_.add_learner(record_.peer_urls);
        return std::nullopt;
      } catch (const etcd::Failure& failure) {
        // kubeadm takes no lock, so its learner can still come between.
        if (failure.cause() == Cause::too_many_learners) {
          return Pending{"another learner to be promoted", 1, 0, failure.what(),
                         "if its join is dead, `etcdboot status` on a member names the command that removes it"};
        }
        if (!failure.is_passing() && failure.cause() != Cause::unhealthy && failure.cause() != Cause::already_exists)
          throw;
        return Pending{"the cluster to take a member; it refuses for 5 s after one connects", 0, 0, failure.what(),
                       "see `etcdboot status` on a member"};
      }
    });
    executor_.enter(record_, Stage::starting);
    world_.events.step("added the learner " + etcd::to_string(record_.member_id));
  }

  void start() {
    auto& service = world_.supervisor.member();
    const node::Data data(world_.files, member_);
    data.prepare();
    // Only a learner may start without data, and only one that has not run yet needs to.
    const bool may_have_run = record_.stage == Stage::promoting || data.wal().may_hold_history() || data.process() != 0;
    const auto installed = world_.supervisor.installed();
    if (may_have_run && installed != member_.text()) member_ = sealed_;
    if (!installed && !member_.is_sealed() && !world_.supervisor.restart_traits(member_).can_restart_learner)
      catch_up_in_helper();
    const bool needs_lock = record_.stage == Stage::promoting && !lock_ && data.process() == 0;
    const auto lock = needs_lock ? lock_for_restart(executor_, member_) : nullptr;
    if (installed && data.process() == 0)
      service.restart(member_, member_, supervisor::Service::Restart::quickly, executor_.timeout());
    service.start(member_);
    world_.events.step("wrote " + world_.supervisor.file());
  }

  // The member then starts on the helper's data, and is sealed from its first start.
  void catch_up_in_helper() {
    world_.events.step("starting the learner for a first run, to fetch the data");
    const auto first_run = world_.supervisor.start_helper(member_, {});
    auto& helper = world_.supervisor.helper();
    StartingMember learner(world_, helper, first_run);
    await_cluster([&] { return catching_up(learner, list_with_own()); });
    helper.stop(first_run, supervisor::Service::Stop::for_good, executor_.timeout());
    member_ = sealed_;
  }

  // A voter must never be set to start as a joiner is. One that may be a voter already is not restarted for that.
  void seal() {
    auto& supervisor = world_.supervisor;
    if (member_.is_sealed()) return;
    if (sealed_.terms().can_amend) {
      executor_.await([&] { return supervisor.member().launching(); });
      supervisor.install(sealed_, supervisor::TakesEffect::at_next_start);
    } else {
      await_cluster(
          [&] { return record_.stage == Stage::promoting ? std::nullopt : catching_up(own_, list_with_own()); });
      if (record_.stage == Stage::promoting) return;
      world_.events.step("restarting the learner, to seal it");
      supervisor.member().restart(member_, sealed_, supervisor::Service::Restart::quickly, executor_.timeout());
    }
    member_ = sealed_;
  }

  /// Lists the members, and notes if someone else has promoted the learner.
  etcd::MemberList list_with_own() {
    auto list = client_.members();
    const auto* listed = list.find(record_.member_id);
    if (listed == nullptr) throw learner_is_gone();
    if (!listed->is_learner) record_.stage = Stage::promoting;
    return list;
  }

  std::optional<Pending> catching_up(StartingMember& learner, const etcd::MemberList& list) {
    const auto target = client_.status().committed_index;
    if (auto pending = learner.unanswered_as_learner(list)) return pending;
    const auto& status = learner.status();
    if (status.member_id != record_.member_id || status.cluster_id != list.cluster_id) {
      throw Error(fmt::format("the etcd on this host is member {} of cluster {}, and not the learner {}",
                              etcd::to_string(status.member_id), etcd::to_string(status.cluster_id),
                              etcd::to_string(record_.member_id)),
                  "stop that etcd, or give this member other ports and another dataDir");
    }
    const auto goal = std::exchange(catch_up_goal_, target).value_or(target);
    if (status.applied_index < goal) {
      return Pending{"the learner to catch up", 3, status.applied_index,
                     fmt::format("it has applied {} of {} entries", status.applied_index, goal)};
    }
    return std::nullopt;
  }

  std::optional<Pending> try_promote() {
    const auto list = list_with_own();
    if (!list.find(record_.member_id)->is_learner) return std::nullopt;
    // The wait for the lock may be long, so everything is checked again afterwards.
    if (!lock_) {
      confirm_lock();
      return try_promote();
    }
    // etcd would promote a learner that is dead, or that no voter can reach.
    if (auto pending = catching_up(own_, list)) return pending;
    if (auto pending = awaited_inbound(world_, member_, list, credentials_.peer)) return pending;
    auto leader = cluster::client_of_leader(client_, list);
    confirm_lock();
    world_.cancellation.check();
    const bool was_in_doubt = record_.stage == Stage::promoting;
    executor_.enter(record_, Stage::promoting);
    try {
      const HoldCancellation hold(world_.cancellation);
      leader.promote(record_.member_id);
      return std::nullopt;
    } catch (const etcd::Failure& failure) {
      const auto cause = failure.cause();
      if (cause == Cause::already_voter) return std::nullopt;
      if (cause != Cause::not_in_sync && cause != Cause::unhealthy && cause != Cause::breaks_quorum) throw;
      if (!was_in_doubt) executor_.enter(record_, Stage::starting);
      return Pending{"etcd to promote the learner", 5, 0, failure.what()};
    }
  }

  void promote() {
    await_cluster([this] { return try_promote(); });
  }

  void await_cluster(const Poll& poll) {
    executor_.await([&]() -> std::optional<Pending> {
      try {
        return poll();
      } catch (const etcd::Failure& failure) {
        if (!failure.is_passing()) throw;
        return Pending{"the cluster to answer", 6, 0, failure.what(), "see `etcdboot status` on a member"};
      }
    });
  }

  void finish() {
    const HoldCancellation hold(world_.cancellation);
    executor_.await([&]() -> std::optional<Pending> {
      try {
        own_.client().get("health");
        return std::nullopt;
      } catch (const etcd::Failure& failure) {
        return Pending{"the new voter to serve", 0, 0, failure.what()};
      }
    });
    save_member_state(world_, record_.next, member_, {0, record_.member_id});
    close_former_places(world_, member_, record_.next);
    world_.events.step(member_.name() + " is promoted to a voter");
  }

  /// The member as it is to run now: with the flags that find the cluster, until it is sealed.
  member::Spec member_;
  member::Spec sealed_;
  Credentials credentials_;
  etcd::Client client_;
  StartingMember own_;
  std::unique_ptr<cluster::Lock> lock_;
  /// The cluster's index at the last look. Under steady writes a learner is never level with the present one.
  std::optional<std::uint64_t> catch_up_goal_;
};

// Nothing here is undone, and a rerun finds each step done or not.
void clear_for_replacement(Executor& executor, etcd::Client& client, const Locked<JoinPlan>& locked) {
  const auto& world = executor.world;
  const auto& plan = locked.plan;
  // Nobody is removed for a member that could not start.
  world.supervisor.fetch_program(plan.rendered.member(), supervisor::OnMissing::fail, executor.timeout());
  node::Data(world.files, plan.rendered.member()).prepare();
  for (const auto id : plan.partition.removed) {
    client.use(plan.survey.endpoints());
    locked.confirm();
    cluster::remove_member(client, id, membership_patience(executor));
    world.events.step("removed the dead member " + plan.survey.find(id)->member.label() + "; this is not undone");
  }
  const auto stamp = fresh_stamp(world);
  if (const auto installed = world.supervisor.installed_member()) {
    back_up_installed(world, stamp);
    world.supervisor.member().stop(*installed, supervisor::Service::Stop::for_good, executor.timeout());
    set_data_aside(world, *installed, stamp);
  }
  set_data_aside(world, plan.rendered.member(), stamp);
}

}  // namespace

void join_cluster(Executor& executor, Locked<JoinPlan>& locked) {
  const auto& plan = locked.plan;
  const auto& member = plan.rendered.member();
  if (plan.replaces) clear_for_replacement(executor, executor.observer.client(), locked);
  node::clear_restart_due(executor.world.files);
  JoinOperation join(executor,
                     {node::JoinRecord::Stage::adding, 0, member.text(), plan.peer_urls, plan.survey.endpoints(),
                      executor.intent().inputs, fresh_stamp(executor.world), plan.next},
                     std::move(locked.lock));
  executor.execute(join);
}

std::unique_ptr<Operation> resume(Executor& executor, const node::JoinRecord& record) {
  return std::make_unique<JoinOperation>(executor, record, nullptr);
}

}  // namespace etcdboot::phases
