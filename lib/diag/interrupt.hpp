#pragma once

#include "lib/diag/error.hpp"
#include "lib/text/units.hpp"

/// SIGINT, SIGTERM and SIGHUP as an Error, so that a command which is told to stop undoes its work first.
namespace etcdboot {

class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted by a signal") {}
};

/// From now on the signals end the next wait, and no longer the process. A closed pipe ends nothing.
void catch_signals();
/// Whether a signal has come, and is not held off.
bool is_interrupted();
/// Throws Interrupted if so.
void check_interrupt();
/// Sleeps between two polls, unless interrupted.
void pause_for(Duration duration);

/// Holds the signals off while it lives: for a step that must not be left half done.
class HoldSignals {
 public:
  HoldSignals();
  ~HoldSignals();
  HoldSignals(const HoldSignals&) = delete;
  HoldSignals& operator=(const HoldSignals&) = delete;
};

class Deadline {
 public:
  explicit Deadline(Duration from_now) : end_(std::chrono::steady_clock::now() + from_now) {}
  Duration left() const { return end_ - std::chrono::steady_clock::now(); }
  bool has_passed() const { return left() <= 0s; }

 private:
  std::chrono::steady_clock::time_point end_;
};

/// Polls until `test` holds. False if `limit` passes first.
template <class Test>
bool poll_until(Duration limit, Test test, Duration interval = 25ms) {
  for (const Deadline deadline(limit); !test(); pause_for(interval)) {
    if (deadline.has_passed()) return false;
  }
  return true;
}

}  // namespace etcdboot
