#include "phases/engine/executor.hpp"

#include "lib/cluster/alarms.hpp"
#include "lib/pki/crypto.hpp"

namespace etcdboot::phases {

Executor::Executor(const World& world, Controls controls, Intent intent)
    : world(world), controls_(std::move(controls)), intent_(std::move(intent)) {
  const auto& files = world.files;
  const bool is_for_node = intent_.reach == Intent::Reach::node;
  const bool leaves_work = intent_.on_unfinished == OnUnfinished::leave;
  const bool needs_root =
      !is_dry_run() && !files.is_rooted() && (is_for_node || intent_.reach == Intent::Reach::checks);
  if (needs_root && !world.system.is_root() && !controls_.ignores(ProblemId::is_privileged_user)) {
    require({{ProblemId::is_privileged_user, "user",
              "`etcdboot " + intent_.command + "` changes this host, and the user is not root",
              "run it as root; --dry-run needs no root"}});
  }
  if (intent_.reach < Intent::Reach::files) return;
  if (!is_dry_run()) {
    world.permissions = {true, !files.is_rooted()};
    if (intent_.reach != Intent::Reach::files || node::has_journal(files)) world.cancellation.catch_signals();
    if (intent_.reach >= Intent::Reach::cluster && !files.is_rooted() && world.system.is_root()) take_turns_with_up();
    began_without_state_ = !files.exists(node::state_dir);
    if (began_without_state_ || (!is_for_node && (!node::has_journal(files) || leaves_work))) return;
    // A journal whose command still runs is not unfinished work.
    if (!claim_node(!is_for_node)) return;
  }
  if (!leaves_work) releasing_clients([&] { settle(); });
}

void Executor::take_turns_with_up() {
  const auto& files = world.files;
  // A look at a lock holds it for an instant.
  const auto take = [&](const auto& try_lock) {
    poll_until(world.clock, 200ms, [&] { return (turn_ = try_lock(files)) != nullptr; });
  };
  if (intent_.turn == Intent::Turn::gives_way) {
    take(node::try_lock_as_up);
    if (!turn_) throw node_is_busy();
  } else if (intent_.reach == Intent::Reach::node && intent_.turn == Intent::Turn::first &&
             node::is_up_running(files)) {
    take(node::ask_up_to_give_way);
    const auto has_left = [&] { return !node::is_up_running(files); };
    if (poll_until(world.clock, world.events, "`etcdboot up` to give way", timeout(), has_left)) return;
    throw Error(Exit::preflight, ProblemId::node_busy, "`etcdboot up` is changing this node",
                "wait for it to end; or stop it, and the unit that runs it");
  }
}

void Executor::await_others(const Poll& poll) const {
  await([&] {
    auto pending = poll();
    const auto& files = world.files;
    if (pending && intent_.turn == Intent::Turn::gives_way &&
        (node::is_up_asked_to_give_way(files) || (!guard_ && node::Guard::is_taken(files))))
      throw Error(Exit::preflight, ProblemId::node_busy, "giving way to another etcdboot command on this node",
                  "run this again");
    return pending;
  });
}

void Executor::releasing_clients(const std::function<void()>& work) const {
  if (is_dry_run() || world.files.is_rooted()) return work();
  // They cannot serve while etcd is down, as it may be after a failure, and is before a recovery.
  const auto patience =
      intent_.on_unfinished == OnUnfinished::settle_or_refuse ? std::min<Duration>(timeout(), 20s) : 0s;
  try {
    work();
  } catch (const Error&) {
    world.supervisor.release_clients(patience);
    throw;
  }
  world.supervisor.release_clients(patience);
}

Error node_is_busy() {
  return {Exit::preflight, ProblemId::node_busy, "another etcdboot command is changing this node",
          "wait for it to end"};
}

bool Executor::claim_node(bool may_fail) {
  if (guard_) return true;
  guard_ = node::Guard::try_take(world.files, world.facts().name);
  if (!guard_ && may_fail) return false;
  if (!guard_) throw node_is_busy();
  if (began_without_state_ && (node::has_journal(world.files) || node::load_state(world.files).member_id != 0))
    throw Error(Exit::preflight, ProblemId::node_busy, "another etcdboot command has just changed this node",
                "run this one again");
  try {
    world.supervisor.tidy(timeout());
  } catch (const Error& error) {
    world.cancellation.check();
    world.events.warn(error.what());  // A supervisor that is down must not keep the journal from being settled.
  }
  return true;
}

void Executor::warn_once(const std::string& text) {
  if (!contains(said_, text)) world.events.warn(said_.emplace_back(text));
}

std::vector<Problem> Executor::review(const Findings& findings) {
  world.cancellation.check();
  std::vector<Problem> problems;
  for (const auto& finding : findings) {
    const bool is_check = finding.severity == Severity::check;
    const auto text = is_check ? "[" + finding.id_name() + "] " + finding.message : finding.message;
    if (finding.severity == Severity::warning || (is_check && controls_.ignores(finding.id, finding.id_suffix))) {
      warn_once(text);
    } else if (first_where(problems, [&](const Problem& other) { return other.what == text; }) == nullptr) {
      problems.push_back({{}, text, finding.fix, finding.id, finding.id_suffix});
    }
  }
  return problems;
}

void Executor::require(const Findings& findings) {
  if (auto problems = review(findings); !problems.empty()) throw Error(Exit::preflight, std::move(problems));
}

void Executor::check(const std::function<Findings()>& look) {
  try {
    require(as_refusal(world, look));
  } catch (const Error& error) {
    if (!is_dry_run()) throw;
    for (const auto& problem : error.problems()) warn_once(problem.str() + "; the real run would refuse");
  }
}

void Executor::require_live() {
  if (is_dry_run() || !world.files.is_rooted()) return;
  require({{ProblemId::rootfs, world.files.real("/"),
            "`etcdboot " + intent_.command + "` would change a live cluster, and under --rootfs only files are changed",
            "leave out --rootfs; or use --dry-run, the phases that only write files, or `etcdboot reset --local`"}});
}

bool Executor::approve(const Decision& decision) {
  check([&] { return decision.findings; });
  const auto consent = decision.question + text::join(decision.actions, "\n");
  if (!contains(agreed_, consent)) {
    if (!decision.notice.empty()) world.events.note(decision.notice);
    for (const auto& action : is_dry_run() ? decision.actions : Strings()) act(action, {});
    if (!is_dry_run() && !decision.question.empty() && !controls_.force && !world.events.confirm(decision.question))
      throw Error(Exit::preflight, ProblemId::not_confirmed, "not confirmed, so nothing was changed",
                  "answer yes, or pass --force");
    agreed_.push_back(consent);
  }
  return !is_dry_run();
}

std::unique_ptr<cluster::Lock> Executor::lock(const etcd::Client& client, const std::string& work,
                                              UnderAlarm under_alarm) {
  require_live();
  // A node takes its own lock back, so two of its commands must never both want it.
  const bool has_id = guard_ || (world.system.is_root() && claim_node());
  return as_refusal(world, [&]() -> std::unique_ptr<cluster::Lock> {
    try {
      return std::make_unique<cluster::Lock>(
          client, cluster::Holder{has_id ? guard_->node_id() : pki::random_hex(8), work}, world.events, timeout());
    } catch (const etcd::Failure& failure) {
      if (!failure.is_alarm()) throw;
      if (cluster::clear_stale_alarms(client, world.events, timeout())) return lock(client, work, under_alarm);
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

void Executor::act(const std::string& action, const std::function<void()>& step) {
  ++changes_;
  if (is_dry_run()) return action.empty() ? void() : world.events.step("would " + action);
  if (intent_.reach == Intent::Reach::node) claim_node();
  step();
}

void Executor::save_state(const node::State& state) {
  if (is_dry_run()) return;
  claim_node();
  node::save_state(world.files, state);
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
  ++changes_;
  releasing_clients([&] { go_forward(operation, displaced); });
}

void Executor::go_forward(Operation& operation, const std::optional<node::Journal>& displaced) {
  const auto command = node::command_of(operation.record());
  try {
    for (const auto& step : operation.steps()) step();
    if (!world.files.is_rooted()) world.supervisor.release_clients(std::min<Duration>(timeout(), 1min));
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

void allow_output(const World& world) {
  world.permissions.files = true;
  world.cancellation.catch_signals();
}

}  // namespace etcdboot::phases
