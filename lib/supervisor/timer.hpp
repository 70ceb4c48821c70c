#pragma once

#include "lib/diag/finding.hpp"
#include "lib/node/timer_note.hpp"
#include "lib/supervisor/systemd/systemctl.hpp"
#include "lib/unit/environment.hpp"

namespace etcdboot::supervisor {

/// What runs `etcdboot maintain` again and again: a timer of systemd's, whatever runs the member.
class Timer {
 public:
  static constexpr const char* name = "etcdboot-maintain.timer";
  /// If this file is there, each pass reads its variables from it.
  static constexpr const char* environment_file = "/etc/default/etcdboot";

  struct Schedule {
    std::string program;
    node::TimerOptions options;

    Strings command() const;
    bool operator==(const Schedule&) const = default;
  };

  Timer(const host::Files& files, host::System& system, Clock& clock, Events& events)
      : systemctl_(files, system, clock, events) {}

  /// Whether this host can have the timer. Under `--rootfs` it can, as only the files are written.
  Findings check() const;
  bool runs(const Schedule& schedule);
  /// Whether systemd runs it, with any schedule.
  bool is_running();
  /// Whether any of its files is there.
  bool exists() const;

  /// What its files say, if they are there.
  std::optional<Schedule> installed() const;
  /// Whether the user has had systemd keep it from starting.
  bool is_masked() const;

  /// What `environment_file` holds, which only root may read.
  unit::Environment environment() const;

  /// Both are safe to repeat, and let a run that has begun go on to its end.
  void enable(const Schedule& schedule);
  void disable();

 private:
  Systemctl systemctl_;
};

}  // namespace etcdboot::supervisor
