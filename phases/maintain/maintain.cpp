#include "phases/maintain/maintain.hpp"

#include "phases/checks/other_etcd.hpp"
#include "phases/maintain/pass.hpp"
#include "phases/maintain/tasks.hpp"
#include "phases/maintain/variables.hpp"
#include "phases/steps/timer.hpp"

namespace etcdboot::phases {
namespace {

Executor executor_for_pass(const World& world, const MaintainRequest& request) {
  return {world,
          request.controls,
          {.command = "maintain",
           .reach = Intent::Reach::cluster,
           .on_unfinished = OnUnfinished::leave,
           .needs_root = true}};
}

PassResult pass_in_turn(Executor& executor, const MaintainRequest& request) {
  const auto& world = executor.world;
  std::unique_ptr<host::FileLock> lock;
  bool is_busy = false;
  // A person's pass waits for the timer's. Those from cron must not pile up, so the wait is shorter than a minute.
  executor.housekeeping([&] {
    is_busy = !poll_until(
        world.clock, world.events, "an earlier pass to end", std::min<Duration>(executor.timeout(), 45s),
        [&] { return (lock = node::try_lock_upkeep(world.files)) != nullptr; }, 100ms);
  });
  if (!is_busy) return run_pass(executor, request);
  world.events.step("an earlier pass is still at work");
  return {};
}

// Makes passes for as long as the database fills too fast for the timer. Each takes the place of `last`.
void stay(Executor& first, const MaintainRequest& request, PassResult& last) {
  const auto& world = first.world;
  std::unique_ptr<host::FileLock> only_one;
  first.housekeeping([&] { only_one = node::try_lock_to_stay(world.files); });
  const auto schedule = timer_of(world).installed();
  bool goes_on = only_one && await_more_load(first, last.load);
  // A user who changes the timer, or turns it off, no longer wants passes with these options.
  while (goes_on && timer_of(world).installed() == schedule && !has_been_reset(first)) {
    auto executor = executor_for_pass(world, request);
    auto next = pass_in_turn(executor, request);
    for (const auto& task : next.report.done) add_once(last.report.done, task);
    next.report.done = last.report.done;
    last = std::move(next);
    goes_on = await_more_load(executor, last.load);
  }
}

}  // namespace

MaintainReport maintain(const World& world, const MaintainRequest& request) {
  auto executor = executor_for_pass(world, request);
  executor.require_live();
  if (has_been_reset(executor)) return {};
  executor.require(describe_other_etcds(observe_other_etcds(world)));
  take_variables(executor);
  auto result = pass_in_turn(executor, request);
  if (request.stays && result.load.is_heavy) stay(executor, request, result);
  return result.report;
}

}  // namespace etcdboot::phases
