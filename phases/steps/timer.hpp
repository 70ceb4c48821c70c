#pragma once

#include "lib/supervisor/timer.hpp"
#include "phases/engine/executor.hpp"
#include "phases/engine/phase_list.hpp"

/// The timer comes with the member and goes with it, unless the user has turned it off.
namespace etcdboot::phases {

constexpr const char* cron_file = "/etc/cron.d/etcdboot";

supervisor::Timer timer_of(const World& world);

/// What `timer enable` starts from: this program, with the options that the node's timer has, or had until a reset.
supervisor::Timer::Schedule present_schedule(const Checker& checker);
/// Has the timer run like this. False if it does already.
bool run_timer(Executor& executor, const supervisor::Timer::Schedule& schedule);
/// The line for cron that does what the timer would.
std::string cron_advice(const supervisor::Timer::Schedule& schedule);

enum class TimerWish { usual, off };
/// For a command whose other phases cannot be skipped. Throws an invalid-input Error.
TimerWish timer_wish(const Strings& skipped_phases);

/// The last step of a command that leaves a member here: it turns the timer on, or remembers
/// that it is to stay off. A failure is only a warning, since the member runs.
void begin_upkeep(Executor& executor, TimerWish wish);
/// For init and join. Another phase alone leaves the timer as it is.
void begin_upkeep(Executor& executor, const PhaseChoice& phases);
/// Removes the timer, within the step of a reset. The next member here gets a timer with the same options.
void end_upkeep(const World& world);

}  // namespace etcdboot::phases
