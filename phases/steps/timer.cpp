#include "phases/steps/timer.hpp"

#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

using supervisor::Timer;

std::string command_line_of(const Timer::Schedule& schedule) {
  ShellCommand command;
  for (const auto& word : schedule.command()) command = command.with(word);
  return command.str();
}

node::TimerNote timer_note(const Checker& checker) {
  return checker.if_readable([&] { return node::load_timer_note(checker.world.files); });
}

// Backups that work from this shell would fail under the timer.
void warn_of_lost_variables(const World& world) {
  const auto kept = timer_of(world).environment().variables;
  Strings lost;
  for (const auto& each : world.system.variables()) {
    const auto name = text::cut(each, "=").before;
    const bool counts = name.starts_with("AWS_") || contains(Strings{"https_proxy", "http_proxy"}, text::lower(name));
    if (counts && !kept.contains(name)) lost.push_back(name);
  }
  if (lost.empty()) return;
  world.events.warn("the timer does not get this shell's " + text::join(lost, ", ") + "; put what backups need into " +
                    Timer::environment_file);
}

void note_unsafe_program(const World& world, const std::string& program) {
  const auto is_another_users = [&](const std::string& each) {
    const auto access = world.files.unrooted().access(each);
    return access && (access->user != 0 || (access->mode & 0002U) != 0);
  };
  if (!is_another_users(program) && !is_another_users(path::parent(program))) return;
  world.events.note("the timer runs " + program + " as root, and another user can replace that file; install it in " +
                    "/usr/local/bin, and run `etcdboot timer enable` from there");
}

void start_usual_timer(Executor& executor) {
  const auto& world = executor.world;
  auto timer = timer_of(world);
  if (timer.is_masked()) return;
  auto schedule = present_schedule(executor);
  // This run may be of a copy of the program, which is soon gone.
  if (const auto installed = timer.installed(); installed && world.files.exists(installed->program))
    schedule = *installed;
  if (timer.check().empty()) {
    run_timer(executor, schedule);
  } else if (executor.changes() != 0 && !world.files.exists(cron_file)) {
    world.events.note(
        "this host has no systemd to run the upkeep, without which certificates expire and history fills "
        "the database; " +
        cron_advice(schedule));
  }
}

}  // namespace

Timer timer_of(const World& world) { return {world.files, world.system, world.clock, world.events}; }

Timer::Schedule present_schedule(const Checker& checker) {
  const auto installed = timer_of(checker.world).installed();
  return {checker.world.files.unrooted().without_links("/proc/self/exe"),
          installed ? installed->options : timer_note(checker).options};
}

bool run_timer(Executor& executor, const Timer::Schedule& schedule) {
  const auto& world = executor.world;
  auto timer = timer_of(world);
  if (timer.runs(schedule)) return false;
  const auto what = "`" + command_line_of(schedule) + "` every " + text::format_duration(schedule.options.pause);
  executor.run("have " + std::string(Timer::name) + " run " + what, [&] {
    timer.enable(schedule);
    node::save_timer_note(world.files, {.is_reset = !world.supervisor.installed() && timer_note(executor).is_reset});
    world.events.step(std::string(Timer::name) + " runs " + what);
  });
  if (executor.can_read_node()) warn_of_lost_variables(world);
  if (executor.is_live()) note_unsafe_program(world, schedule.program);
  return true;
}

std::string cron_advice(const Timer::Schedule& schedule) {
  // For cron a bare percent sign ends the command.
  return std::string("put this line into ") + cron_file + ": * * * * * root " +
         text::replace_all(command_line_of(schedule), "%", "\\%");
}

TimerWish timer_wish(const Strings& skipped_phases) {
  return select_phases({.skipped = skipped_phases}, {timer_phase()}).empty() ? TimerWish::off : TimerWish::usual;
}

void begin_upkeep(Executor& executor, TimerWish wish) {
  const auto& world = executor.world;
  if (!executor.is_live()) return;
  world.events.enter_phase(timer_phase().name);

  world.events.warn_on_failure(
      [&] {
        const auto before = timer_note(executor);
        auto note = before;
        note.is_reset = false;
        note.is_off = note.is_off || (wish == TimerWish::off && !timer_of(world).exists());
        if (note != before) executor.housekeeping([&] { node::save_timer_note(world.files, note); });
        if (wish == TimerWish::usual && !note.is_off) start_usual_timer(executor);
      },
      "run `etcdboot timer enable` once that is repaired");
}

void begin_upkeep(Executor& executor, const PhaseChoice& phases) {
  const auto name = timer_phase().name;
  if (phases.only.empty() || phases.only == name)
    begin_upkeep(executor, contains(phases.skipped, name) ? TimerWish::off : TimerWish::usual);
}

void end_upkeep(const World& world) {
  auto timer = timer_of(world);
  // A reset may be how a full disk is freed.
  world.events.warn_on_failure([&] {
    auto note = node::load_timer_note(world.files);
    note.is_reset = true;
    if (const auto installed = timer.installed()) note.options = installed->options;
    node::save_timer_note(world.files, note);
    // Stale metrics would raise alerts for ever.
    if (!note.options.metrics_file.empty()) world.files.remove(note.options.metrics_file);
  });
  if (!timer.exists() || timer.is_masked()) return;
  timer.disable();
  world.events.step(std::string("removed ") + Timer::name);
}

}  // namespace etcdboot::phases
