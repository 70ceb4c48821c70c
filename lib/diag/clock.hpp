#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <vector>

#include "lib/diag/cancellation.hpp"
#include "lib/text/units.hpp"

namespace etcdboot {

/// Work that goes on beside the command, until this is destroyed.
class Background {
 public:
  virtual ~Background() = default;
};

/// Time, and all that runs at the same time as the command.
class Clock {
 public:
  using Task = std::function<void()>;

  explicit Clock(Cancellation& cancellation) : cancellation(cancellation) {}
  virtual ~Clock() = default;

  /// The time since some fixed moment. It never goes back.
  virtual Duration elapsed() const = 0;
  /// The date, which certificates are judged by.
  virtual std::time_t now() const = 0;
  /// Returns when all tasks have finished, and throws what the first of them threw.
  virtual void run_together(const std::vector<Task>& tasks) = 0;
  /// Runs `task`, which must not throw an Error, after each `interval`.
  virtual std::unique_ptr<Background> repeat(Duration interval, Task task) = 0;

  /// Sleeps between two polls. Throws Interrupted if the command is cancelled.
  void pause(Duration duration) {
    cancellation.check();
    sleep(duration);
    cancellation.check();
  }

  Cancellation& cancellation;

 private:
  /// Sleeps for at least this long.
  virtual void sleep(Duration duration) = 0;
};

/// The machine's own clock, with threads, and cancelled by `signals()`.
Clock& real_clock();

class Deadline {
 public:
  Deadline(const Clock& clock, Duration from_now) : clock_(&clock), end_(clock.elapsed() + from_now) {}
  Duration left() const { return end_ - clock_->elapsed(); }
  bool has_passed() const { return left() <= 0s; }

 private:
  const Clock* clock_;
  Duration end_;
};

/// Polls until `test` holds. False if `limit` passes first.
template <class Test>
bool poll_until(Clock& clock, Duration limit, Test test, Duration interval = 25ms) {
  for (const Deadline deadline(clock, limit); !test(); clock.pause(interval)) {
    if (deadline.has_passed()) return false;
  }
  return true;
}

}  // namespace etcdboot
