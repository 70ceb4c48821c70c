#include "phases/timer/timer.hpp"

#include "lib/supervisor/timer.hpp"
#include "phases/engine/executor.hpp"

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

// Backups that work from this shell would fail under the timer.
void warn_of_lost_variables(const World& world, const Timer& timer) {
  const auto kept = timer.variable_names();
  Strings lost;
  for (const auto& each : world.system.variables()) {
    const auto name = text::cut(each, "=").before;
    const bool counts = name.starts_with("AWS_") || contains(Strings{"https_proxy", "http_proxy"}, text::lower(name));
    if (counts && !contains(kept, name)) lost.push_back(name);
  }
  if (lost.empty()) return;
  world.events.warn("the timer does not get this shell's " + text::join(lost, ", ") + "; put what backups need into " +
                    Timer::environment_file);
}

}  // namespace

void enable_timer(const World& world, const TimerRequest& request) {
  auto executor = timer_executor(world, request.controls, "timer enable");
  Timer timer(world.files, world.system, world.clock, world.events);
  executor.check([&] { return timer.check(); });

  Timer::Schedule schedule{Strings{world.files.unrooted().without_links("/proc/self/exe")}, request.pause};
  append(schedule.command, request.words);
  Strings shown;
  for (const auto& word : schedule.command) shown.push_back(text::shell_word(word));
  const auto what = "`" + text::join(shown, " ") + "` every " + text::format_duration(request.pause);
  if (timer.runs(schedule)) {
    world.events.step(std::string(Timer::name) + " runs " + what + " already");
    return;
  }
  executor.run("have " + std::string(Timer::name) + " run " + what, [&] {
    timer.enable(schedule);
    world.events.step(std::string(Timer::name) + " runs " + what);
  });
  if (executor.can_read_node()) warn_of_lost_variables(world, timer);
}

void disable_timer(const World& world, const Controls& controls) {
  auto executor = timer_executor(world, controls, "timer disable");
  Timer timer(world.files, world.system, world.clock, world.events);
  if (!timer.exists()) {
    world.events.step("this node has no timer");
    return;
  }
  executor.run(std::string("remove ") + Timer::name, [&] {
    timer.disable();
    world.events.step(std::string("removed ") + Timer::name + "; a pass that has begun goes on to its end");
  });
}

}  // namespace etcdboot::phases
