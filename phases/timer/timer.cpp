#include "phases/timer/timer.hpp"

#include "lib/render/render.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/steps/timer.hpp"

namespace etcdboot::phases {
namespace {

using supervisor::Timer;

// This executor does not lock the node, so that the timer can be turned off while a pass is running.
Executor timer_executor(const World& world, const Controls& controls, const std::string& command) {
  return {
      world,
      controls,
      {.command = command, .reach = Intent::Reach::files, .on_unfinished = OnUnfinished::leave, .needs_root = true}};
}

}  // namespace

node::TimerOptions enable_timer(const World& world, const TimerRequest& request) {
  auto executor = timer_executor(world, request.controls, "timer enable");
  executor.require(check_out_of_the_way(observe_other_etcds(world), render::draft({}, world.facts()).member()));
  auto schedule = present_schedule(executor);
  auto& options = schedule.options;
  options.applies = request.applies.value_or(options.applies);
  options.pause = request.pause.value_or(options.pause);
  options.metrics_file = request.metrics_file.value_or(options.metrics_file);
  options.timeout = request.timeout.value_or(options.timeout);
  auto findings = timer_of(world).check();
  for (auto& each : findings) each.fix = cron_advice(schedule);
  executor.check([&] { return findings; });
  if (!run_timer(executor, schedule)) world.events.step(std::string(Timer::name) + " runs like that already");
  return options;
}

void disable_timer(const World& world, const Controls& controls) {
  auto executor = timer_executor(world, controls, "timer disable");
  auto timer = timer_of(world);
  executor.housekeeping([&] {
    node::save_timer_note(world.files, {.is_off = true, .is_reset = node::load_timer_note(world.files).is_reset});
  });
  if (!timer.exists()) return world.events.step("this node has no timer, and gets none until `etcdboot timer enable`");
  executor.run(std::string("remove ") + Timer::name, [&] {
    timer.disable();
    world.events.step(std::string("removed ") + Timer::name + "; a pass that has begun goes on to its end");
  });
}

}  // namespace etcdboot::phases
