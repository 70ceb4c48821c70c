#pragma once

#include <memory>
#include <optional>

#include "lib/cluster/lock.hpp"
#include "lib/node/guard.hpp"
#include "phases/engine/checker.hpp"
#include "phases/engine/operation.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

/// A plan that was made while the lock was held. The lock is null in a dry run, and where none is needed or can be had.
template <class SomePlan>
struct Locked {
  std::unique_ptr<cluster::Lock> lock;
  SomePlan plan;

  /// Throws if the lock has been lost. Call it just before the change that the lock guards.
  void confirm() const {
    if (lock) lock->confirm();
  }
};

/// The one way to change anything. The world refuses every change, except while an executor runs a step or its
/// housekeeping; and a dry run runs neither.
class Executor : public Checker {
 public:
  /// Keeps other commands on this node out, and settles unfinished work. On a node without state it writes nothing yet.
  Executor(const World& world, Controls controls, Intent intent, ClusterTarget target = {});

  const Intent& intent() const { return intent_; }
  /// How many changes the run has named since this executor was made.
  std::size_t changes() const { return world.ledger.steps.size() - earlier_changes_; }
  /// Whether the unfinished work was this very command's, and is now done.
  bool has_finished_rerun() const { return has_finished_rerun_; }
  /// Refuses a real run under `--rootfs`.
  void require_live();

  /// Checks the plan's findings, and asks its question unless the user has agreed to just this plan already.
  template <class Action>
  void approve(const Plan<Action>& plan) {
    approve(plan, plan.changes());
  }
  void approve(const Decision& decision, const Strings& changes = {});
  /// Approves the plan, and has `perform` carry out the action of each step. A dry run prints the steps instead.
  template <class Action, class Perform>
  void run(const Plan<Action>& plan, Perform perform) {
    approve(plan);
    // A step may plan anew.
    for (const auto& step : std::vector(plan.steps)) {
      if (!step.phase.empty()) world.events.enter_phase(step.phase);
      const auto work = [&] { perform(step.action); };
      step.is_change ? run(step.names, work) : run_unchanging(step.names, work);
    }
  }
  /// Runs one step that needs no approval. Steps that `work` runs in turn are part of it, and are not named.
  void run(const Strings& names, const std::function<void()>& work);
  void run(const std::string& name, const std::function<void()>& work) { run(Strings{name}, work); }
  /// Runs one step that only waits, or keeps what is there.
  void run_unchanging(const Strings& names, const std::function<void()>& work);
  /// Says what the steps so far make of the node. A dry run plans on from that, and a real run from what it finds.
  void expect(std::optional<NodeView> node);

  /// Work around the steps, which changes neither a member, its certificates nor the cluster: a wait, an image's
  /// download, a new key in memory, and the node's own notes and reports. A dry run leaves it out.
  void housekeeping(const std::function<void()>& work) const;
  /// Saves what the node has learned, as housekeeping.
  void save_state(const node::State& state);

  enum class UnderAlarm { refuse, go_on };
  /// Takes the cluster's lock, for work such as "the join of cp2", and only then has `make_plan` observe and plan.
  template <class MakePlan>
  auto plan_under_lock(const etcd::Client& client, const std::string& work, UnderAlarm under_alarm,
                       MakePlan make_plan) {
    auto held = lock(client, work, under_alarm);
    Locked<decltype(make_plan())> locked{std::move(held), make_plan()};
    approve(locked.plan);
    return locked;
  }
  /// Takes the lock without planning, for a resumed operation that observes the cluster itself.
  std::unique_ptr<cluster::Lock> lock(const etcd::Client& client, const std::string& work, UnderAlarm under_alarm);
  /// Keeps other commands on this node out from now on, for a step on its files by a command that seldom has one.
  /// It waits for a pass, and has a waiting `up` give way.
  void claim_node();

  // The functions below are for use within a step.

  /// Journals the operation and runs it. A failure is undone where the operation allows, and then thrown.
  void execute(Operation& operation);
  void await(const Poll& poll) const { etcdboot::await(world.clock, world.events, timeout(), poll); }
  /// For a wait on other nodes, at whose end nothing is undone. `up` gives way there to any command that wants this
  /// node.
  void await_others(const Poll& poll) const;
  void save(const node::Journal& record) const { node::save_journal(world.files, record); }
  /// Saves the record at a new stage. If saving fails, `record` keeps its old stage, as the journal on disk does.
  template <class Record>
  void enter(Record& record, typename Record::Stage stage) const {
    auto next = record;
    next.stage = stage;
    save(next);
    record = std::move(next);
  }
  /// Removes the journal of work that has failed, and left nothing that a rerun could finish.
  void close_journal() const { node::clear_journal(world.files); }

 private:
  static constexpr const char* way_on_from_undo =
      "run the same command again; it finishes that first. `etcdboot reset --local` gives up";

  /// Lets `work` change things. If `was_used` is not null, it is set before the first change.
  void permit(std::atomic<bool>* was_used, const std::function<void()>& work) const;
  /// Takes the node's lock. Returns false if another command is running.
  bool try_claim_node();
  void take_turn(std::unique_ptr<host::FileLock> (*try_lock)(const host::Files&));
  void take_turns_with_up();
  void have_up_give_way();
  /// How long to wait for a pass that has this node, or the cluster's lock.
  Duration patience_with_pass() const;
  /// Runs `work`, and however that ends, lets an API server that was held back start again.
  void releasing_clients(const std::function<void()>& work) const;
  void settle();
  std::optional<node::Journal> read_journal() const;
  void carry_out(Operation& operation, Settlement settlement);
  void go_forward(Operation& operation, const std::optional<node::Journal>& displaced);
  void free_own_lock() const;

  Intent intent_;
  std::size_t earlier_changes_;
  /// The lock that `up` holds while it runs, or the one that asks `up` to give way.
  std::unique_ptr<host::FileLock> turn_;
  std::optional<node::Guard> guard_;
  bool began_without_state_ = false;
  bool has_finished_rerun_ = false;
  Strings agreed_;
};

/// The error with which the command exits. The statuses 2 and 3 promise that nothing has changed, so after a change
/// every error has the status 1.
Error final_error(const Error& error, const Ledger& ledger);
Error node_is_busy();
/// Whether a command other than a pass of `maintain` has this node.
bool is_person_at_work(const host::Files& files);

/// What every operation is built on: its executor, and its kind of record in the journal.
template <class Record>
class RecordedOperation : public Operation {
 public:
  node::Journal record() const override { return record_; }

 protected:
  RecordedOperation(Executor& executor, Record record)
      : executor_(executor), world_(executor.world), record_(std::move(record)) {}

  Executor& executor_;
  const World& world_;
  Record record_;
};

}  // namespace etcdboot::phases
