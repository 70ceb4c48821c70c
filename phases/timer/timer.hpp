#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

struct TimerRequest {
  Controls controls;
  /// The words that follow the program's own path.
  Strings words;
  Duration pause;
};

void enable_timer(const World& world, const TimerRequest& request);
void disable_timer(const World& world, const Controls& controls);

}  // namespace etcdboot::phases
