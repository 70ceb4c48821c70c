#include "phases/maintain/tasks.hpp"

#include "lib/node/timer_note.hpp"
#include "phases/engine/executor.hpp"

namespace etcdboot::phases {
namespace {

// From its second try on a task rests for 10 s, and then twice as long each time, up to an hour.
std::time_t next_try(const node::FailingTask& failing) {
  if (failing.tries < 2) return failing.time;
  return failing.time + std::min<Duration>(10s * (1U << std::min<std::uint64_t>(failing.tries - 2, 9)), 1h) / 1s;
}

// A failure in the future is by a clock that was ahead.
bool is_resting(const node::FailingTask& failing, std::time_t now) {
  return now >= failing.time && now < next_try(failing);
}

}  // namespace

bool has_been_reset(const Checker& checker) {
  return checker.if_readable([&] {
    return node::load_timer_note(checker.world.files).is_reset && !checker.observer.node(OnDamage::pass_over).member;
  });
}

void Tasks::run(const std::string& task, const std::string& step, Retry retry, const Work& work) {
  auto& failing = upkeep_.failing;
  const auto before = failing.contains(step) ? failing.at(step) : node::FailingTask();
  if (retry == Retry::slowly && is_resting(before, checker_.world.clock.now())) return leave_out(step);
  failed_.reset();
  const bool has_ended = attempt(task, work);
  if (failed_) {
    if (failed_->tries != 0) failed_->tries += before.tries;
    failing[step] = *failed_;
  } else if (has_ended) {
    failing.erase(step);
  } else {
    leave_out(step);
  }
}

void Tasks::leave_out(const std::string& step) {
  if (!upkeep_.failing.contains(step)) return;
  const auto& failing = upkeep_.failing.at(step);
  auto message = failing.what + " (as of " + text::format_time(failing.time);
  if (is_resting(failing, checker_.world.clock.now()))
    message += "; the next try is at " + text::format_time(next_try(failing)) + ", or with --force";
  add_once(failures_, {id_named(failing.id), Severity::guard, failing.task, message + ")", failing.fix});
}

bool Tasks::attempt(const std::string& task, const Work& work) {
  const auto& world = checker_.world;
  if (is_over_) return false;
  try {
    work();
    return true;
  } catch (const Error& error) {
    world.cancellation.check();
    if (error.id() == ProblemId::node_busy || is_disturbed()) {
      world.events.detail(error.what());
      return false;
    }
    const auto id_of = [](const Problem& each) { return each.id == ProblemId::none ? ProblemId::failed : each.id; };
    for (const auto& each : error.problems())
      add_once(failures_, {id_of(each), Severity::guard, task, each.str(), each.fix});
    const auto& first = error.problems().front();
    const auto& last = upkeep_.last_failure = {task, name_of(id_of(first)), world.clock.now()};
    // A refusal has cost nothing, so it does not count as a try.
    failed_ = {task, last.id, first.str(), first.fix, last.time, error.status() == Exit::failed ? 1U : 0U};
    return false;
  }
}

// A person's command may be the cause of a failure, if it is at work here or has reset the node.
bool Tasks::is_disturbed() const {
  const auto& files = checker_.world.files;
  return checker_.if_readable([&] { return is_person_at_work(files) && !node::is_up_running(files); }) ||
         has_been_reset(checker_);
}

}  // namespace etcdboot::phases
