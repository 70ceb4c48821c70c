#pragma once

#include "lib/node/timer_note.hpp"
#include "phases/engine/controls.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// An option that is not set here stays as the timer has it.
struct TimerRequest {
  Controls controls;
  std::optional<bool> applies = {};
  std::optional<Duration> pause = {};
  /// "" drops the option.
  std::optional<std::string> metrics_file = {};
  std::optional<std::string> timeout = {};
};

/// Returns the options that the timer then has.
node::TimerOptions enable_timer(const World& world, const TimerRequest& request);
void disable_timer(const World& world, const Controls& controls);

}  // namespace etcdboot::phases
