#include "phases/engine/executor.hpp"

#include "lib/cluster/alarms.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::phases {

Executor::Executor(const World& world, Controls controls, Intent intent, ClusterTarget target)
    : Checker(world, std::move(controls), std::move(target)),
      intent_(std::move(intent)),
      earlier_changes_(world.ledger.steps.size()) {
  world.ledger.dry_run = this->controls().dry_run;
  const auto& files = world.files;
  const bool is_for_node = intent_.reach == Intent::Reach::node;
  const bool needs_root = !may_be_elsewhere() && (is_for_node || intent_.needs_root);
  if (needs_root && !world.system.is_root() && !ignores(ProblemId::is_privileged_user)) {
    require({{ProblemId::is_privileged_user, "user",
              "`etcdboot " + intent_.command + "` changes this host, and the user is not root",
              "run it as root; --dry-run needs no root"}});
  }
  if (intent_.reach < Intent::Reach::files) return;
  bool settles = intent_.on_unfinished != OnUnfinished::leave;
  housekeeping([&] {
    if (intent_.reach != Intent::Reach::files || node::has_journal(files)) world.cancellation.catch_signals();
    if (intent_.reach >= Intent::Reach::cluster && is_live() && world.system.is_root()) take_turns_with_up();
    began_without_state_ = !files.exists(node::state_dir);
    if (!began_without_state_ && is_for_node) return claim_node();
    // A journal whose command still runs is not unfinished work.
    settles = settles && !began_without_state_ && node::has_journal(files) && try_claim_node();
  });
  if (settles) releasing_clients([&] { settle(); });
}

// A command that only tests a lock holds it for an instant, so one try is not enough.
void Executor::take_turn(std::unique_ptr<host::FileLock> (*try_lock)(const host::Files&)) {
  poll_until(world.clock, 200ms, [&] { return turn_ || (turn_ = try_lock(world.files)) != nullptr; });
}

void Executor::take_turns_with_up() {
  if (intent_.turn == Intent::Turn::gives_way) {
    take_turn(node::try_lock_as_up);
    if (!turn_) throw node_is_busy();
  } else if (intent_.reach == Intent::Reach::node) {
    have_up_give_way();
  }
}

void Executor::have_up_give_way() {
  const auto has_left = [&] { return !node::is_up_running(world.files); };
  if (intent_.turn != Intent::Turn::first || !is_live() || has_left()) return;
  take_turn(node::ask_up_to_give_way);
  if (poll_until(world.clock, world.events, "`etcdboot up` to give way", timeout(), has_left)) return;
  throw Error(Exit::preflight, ProblemId::node_busy, "`etcdboot up` is changing this node",
              "wait for it to end; or stop it, and the unit that runs it");
}

Duration Executor::patience_with_pass() const {
  // A pass tells no progress, and its longest step is a defragmentation.
  return intent_.turn == Intent::Turn::no_hurry ? 0s : controls().given_timeout.value_or(30min);
}

void Executor::await_others(const Poll& poll) const {
  await([&] {
    auto pending = poll();
    const auto& files = world.files;
    if (pending && intent_.turn == Intent::Turn::gives_way &&
        (node::is_up_asked_to_give_way(files) || (!guard_ && is_person_at_work(files))))
      throw Error(Exit::preflight, ProblemId::node_busy, "giving way to another etcdboot command on this node",
                  "run this again");
    return pending;
  });
}

void Executor::releasing_clients(const std::function<void()>& work) const {
  // API servers cannot serve while etcd is down, as it may be after a failure, and is before a recovery.
  const auto patience =
      intent_.on_unfinished == OnUnfinished::settle_or_refuse ? std::min<Duration>(timeout(), 20s) : 0s;
  const auto release = [&] {
    if (is_live()) housekeeping([&] { world.api_server.release(patience); });
  };
  try {
    work();
  } catch (const Error&) {
    release();
    throw;
  }
  release();
}

Error node_is_busy() {
  return {Exit::preflight, ProblemId::node_busy, "another etcdboot command is changing this node",
          "wait for it to end"};
}

bool is_person_at_work(const host::Files& files) {
  // The first test is made again, as the holder may have left between the two.
  return node::Guard::is_taken(files) && !node::Guard::is_taken_by_pass(files) && node::Guard::is_taken(files);
}

bool Executor::try_claim_node() {
  if (guard_) return true;
  housekeeping([&] { guard_ = node::Guard::try_take(world.files, world.facts().name); });
  if (!guard_) return false;
  if (began_without_state_ && (node::has_journal(world.files) || node::load_state(world.files).member_id != 0))
    throw Error(Exit::preflight, ProblemId::node_busy, "another etcdboot command has just changed this node",
                "run this one again");
  try {
    housekeeping([&] { world.supervisor.tidy(timeout()); });
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.warn(error.what());  // A supervisor that is down must not keep the journal from being settled.
  }
  return true;
}

void Executor::claim_node() {
  if (try_claim_node()) return;
  housekeeping([&] { have_up_give_way(); });
  const auto is_decided = [&] { return try_claim_node() || is_person_at_work(world.files); };
  poll_until(world.clock, world.events, "the timer's pass to end", patience_with_pass(), is_decided, 100ms);
  if (!try_claim_node()) throw node_is_busy();
}

void Executor::require_live() {
  if (controls().dry_run || is_live()) return;
  require({{ProblemId::rootfs, world.files.real("/"),
            "`etcdboot " + intent_.command + "` would change a live cluster, and under --rootfs only files are changed",
            "leave out --rootfs; or use --dry-run, the phases that only write files, or `etcdboot reset --local`"}});
}

std::unique_ptr<cluster::Lock> Executor::lock(const etcd::Client& client, const std::string& work,
                                              UnderAlarm under_alarm) {
  if (controls().dry_run) return nullptr;
  require_live();
  // A node takes its own lock back, so two of its commands must never both want it.
  if (world.system.is_root()) claim_node();
  return as_refusal(world, [&]() -> std::unique_ptr<cluster::Lock> {
    try {
      const cluster::Holder holder{guard_ ? guard_->node_id() : pki::random_hex(8), work,
                                   intent_.turn == Intent::Turn::no_hurry};
      return std::make_unique<cluster::Lock>(client.unrestricted(), holder, world.events, timeout(),
                                             patience_with_pass());
    } catch (const etcd::Failure& failure) {
      if (!failure.is_alarm()) throw;
      if (cluster::clear_stale_alarms(client.unrestricted(), world.events, timeout())) {
        // Only trying to take the lock shows that this step is due, so it is named afterwards.
        run("clear the alarms of members that are gone", [] {});
        return lock(client, work, under_alarm);
      }
      const std::string lack = std::string("under the ") +
                               (failure.cause() == etcd::Cause::no_space ? "NOSPACE" : "CORRUPT") +
                               " alarm the cluster's lock cannot be had";
      if (under_alarm == UnderAlarm::refuse)
        throw Error(Exit::preflight, ProblemId::alarm, lack,
                    failure.problems().front().fix +
                        (intent_.command == "apply" ? "; or pass --local, on one node at a time" : ""));
      warn_once(lack + "; make sure that no other node is changing");
      return nullptr;
    }
  });
}

void Executor::execute(Operation& operation) {
  if (operation.is_live()) require_live();
  claim_node();
  world.cancellation.check();
  const auto displaced = read_journal();
  try {
    save(operation.record());
  } catch (const Error& error) {
    if (!operation.can_do_without_journal()) throw;
    world.events.warn(error.what());
  }
  releasing_clients([&] { go_forward(operation, displaced); });
}

void Executor::go_forward(Operation& operation, const std::optional<node::Journal>& displaced) {
  const auto command = node::command_of(operation.record());
  try {
    for (const auto& part : operation.parts()) part();
    if (is_live()) world.api_server.release(std::min<Duration>(timeout(), 1min));
    close_journal();
  } catch (const Error& error) {
    const HoldCancellation hold(world.cancellation);
    if (!node::has_journal(world.files)) throw;
    if (!operation.is_undone_on_failure())
      throw error.followed_by(operation.what_stays().what, operation.what_stays().fix);
    world.events.step("the " + command + " failed; undoing it");
    std::string outcome;
    try {
      outcome = operation.undo();
      displaced ? save(*displaced) : close_journal();
    } catch (const Error& second) {
      if (!node::has_journal(world.files)) throw error.followed_by(second.what(), second.problems().front().fix);
      throw error.followed_by("undoing the " + command + " is not finished: " + second.what(), way_on_from_undo);
    }
    throw error.followed_by(outcome);
  }
}

}  // namespace etcdboot::phases
