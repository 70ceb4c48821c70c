#pragma once

#include "lib/host/files.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::node {

/// How the timer runs `maintain`.
struct TimerOptions {
  bool applies = false;
  /// From the end of one pass to the start of the next.
  Duration pause = 1min;
  /// The values of `--metrics-file` and `--timeout`; or "".
  std::string metrics_file = {};
  std::string timeout = {};

  bool operator==(const TimerOptions&) const = default;
};

/// What a node that has no timer remembers of it. A reset keeps this.
struct TimerNote {
  /// The user wants no timer.
  bool is_off = false;
  /// The member has been reset, so a pass has nothing to do.
  bool is_reset = false;
  /// The options of the timer that the reset has removed.
  TimerOptions options = {};

  bool operator==(const TimerNote&) const = default;
};

/// Empty if the file is damaged.
TimerNote load_timer_note(const host::Files& files);
/// An empty note removes the file.
void save_timer_note(const host::Files& files, const TimerNote& note);

}  // namespace etcdboot::node
