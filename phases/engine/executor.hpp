#pragma once

#include <memory>
#include <optional>

#include "lib/cluster/lock.hpp"
#include "lib/node/guard.hpp"
#include "phases/engine/controls.hpp"
#include "phases/engine/operation.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// A plan that was made while the lock was held. The lock is null where none is needed, or none can be had.
template <class Plan>
struct Locked {
  std::unique_ptr<cluster::Lock> lock;
  Plan plan;

  /// Call it just before the step that the lock guards.
  void confirm() const {
    if (lock) lock->confirm();
  }
};

/// The one way to change anything. Until one is made, and throughout a dry run, the world refuses every change.
class Executor {
 public:
  /// Keeps other commands on this node out, and settles unfinished work. On a node without state it writes nothing yet.
  Executor(const World& world, Controls controls, Intent intent);

  const World& world;

  const Intent& intent() const { return intent_; }
  bool is_dry_run() const { return controls_.dry_run; }
  Duration timeout() const { return controls_.timeout(); }
  bool ignores(ProblemId check) const { return controls_.ignores(check); }
  Outcome outcome() const { return {changes_ != 0, controls_.dry_run}; }
  /// How many steps and operations it has begun.
  int changes() const { return changes_; }
  /// Whether the unfinished work was this very command's, and is now done.
  bool has_finished_rerun() const { return has_finished_rerun_; }

  /// Refuses on findings that leave nothing to plan with; a dry run too.
  void require(const Findings& findings);
  /// Refuses on these findings, and if they cannot be had. A dry run warns, and goes on.
  void check(const std::function<Findings()>& look);
  /// Refuses a real run under `--rootfs`.
  void require_live();
  /// Checks, and asks unless the user has agreed to just this already. A dry run names the actions, and gets false.
  bool approve(const Decision& decision);

  enum class UnderAlarm { refuse, go_on };
  /// Takes the cluster's lock, for work such as "the join of cp2", and only then has `decide` observe and plan.
  /// Nothing in a dry run, which decides without the lock.
  template <class Decide>
  auto plan_under_lock(const etcd::Client& client, const std::string& work, UnderAlarm under_alarm, Decide decide)
      -> std::optional<Locked<decltype(decide())>> {
    auto held = is_dry_run() ? nullptr : lock(client, work, under_alarm);
    auto plan = decide();
    if (!approve(plan.decision)) return std::nullopt;
    return Locked<decltype(decide())>{std::move(held), std::move(plan)};
  }
  /// The lock alone, for an operation that is resumed and looks for itself.
  std::unique_ptr<cluster::Lock> lock(const etcd::Client& client, const std::string& work, UnderAlarm under_alarm);

  /// A change of one step, which needs no journal. A dry run says "would `action`", if that is not empty.
  void act(const std::string& action, const std::function<void()>& step);
  /// Keeps other commands on this node out from now on, for work on its files by a command that seldom has any.
  void hold_node() { claim_node(); }
  /// Saves what the node has learned, which does not count as a change. Not in a dry run.
  void save_state(const node::State& state);
  /// Journals the operation and runs it. A failure is undone where the operation allows, and then thrown.
  void execute(Operation& operation);

  // For operations.
  void await(const Poll& poll) const { etcdboot::await(world.clock, world.events, timeout(), poll); }
  /// For a wait on other nodes, at whose end nothing is undone. `up` gives way there to any command that wants this
  /// node.
  void await_others(const Poll& poll) const;
  void save(const node::Journal& record) const { node::save_journal(world.files, record); }
  /// Saves the record at a new stage. If that fails, it keeps its old one, as the disk does.
  template <class Record>
  void enter(Record& record, typename Record::Stage stage) const {
    auto next = record;
    next.stage = stage;
    save(next);
    record = std::move(next);
  }
  /// For work that has failed, and left nothing that a rerun could finish.
  void close_journal() const { node::clear_journal(world.files); }

 private:
  static constexpr const char* way_on_from_undo =
      "run the same command again; it finishes that first. `etcdboot reset --local` gives up";

  /// Throws if another command is running, unless `may_fail`.
  bool claim_node(bool may_fail = false);
  void take_turns_with_up();
  /// However `work` ends, what the supervisor has held back then comes back.
  void releasing_clients(const std::function<void()>& work) const;
  void settle();
  std::optional<node::Journal> read_journal() const;
  void carry_out(Operation& operation, Settlement settlement);
  void go_forward(Operation& operation, const std::optional<node::Journal>& displaced);
  void free_own_lock() const;
  /// Warns of what is only a warning, and returns the rest.
  std::vector<Problem> review(const Findings& findings);
  void warn_once(const std::string& text);

  Controls controls_;
  Intent intent_;
  /// That of `up`, or that which asks it to give way.
  std::unique_ptr<host::FileLock> turn_;
  std::optional<node::Guard> guard_;
  bool began_without_state_ = false;
  int changes_ = 0;
  bool has_finished_rerun_ = false;
  Strings said_;
  Strings agreed_;
};

/// Runs steps that change nothing, so that their failure is a refusal: exit status 2.
template <class Steps>
auto as_refusal(const World& world, Steps steps) {
  try {
    return steps();
  } catch (const Error& error) {
    if (error.status() != Exit::failed || world.cancellation.is_due()) throw;
    throw error.as(Exit::preflight);
  }
}

/// Lets a command that changes neither node nor cluster write the file that the user asked for.
void allow_output(const World& world);

Error node_is_busy();

}  // namespace etcdboot::phases
