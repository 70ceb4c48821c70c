#pragma once

#include "lib/diag/finding.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"

namespace etcdboot::supervisor {

/// What runs `etcdboot maintain` again and again: a timer of systemd's, whatever runs the member.
class Timer {
 public:
  static constexpr const char* name = "etcdboot-maintain.timer";
  /// If this file is there, it holds the variables of each run.
  static constexpr const char* environment_file = "/etc/default/etcdboot";

  struct Schedule {
    Strings command;
    /// From the end of one run to the start of the next.
    Duration pause;
  };

  Timer(const host::Files& files, host::System& system, Clock& clock, Events& events)
      : systemctl_(files, system, clock, events) {}

  /// Whether this host can have the timer. Under `--rootfs` it can, as only the files are written.
  Findings check() const;
  bool runs(const Schedule& schedule);
  /// Whether any of its files is there.
  bool exists() const;

  /// The names of the variables in `environment_file`, which only root may read.
  Strings variable_names() const;

  /// Both are safe to repeat, and let a run that has begun go on to its end.
  void enable(const Schedule& schedule);
  void disable();

 private:
  Systemctl systemctl_;
};

}  // namespace etcdboot::supervisor
