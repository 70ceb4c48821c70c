#pragma once

#include <atomic>

#include "lib/diag/error.hpp"

/// A request to stop as an Error, so that a command which is told to stop undoes its work first.
namespace etcdboot {

class Interrupted : public Error {
 public:
  Interrupted();
};

class Cancellation {
 public:
  virtual ~Cancellation() = default;

  /// From now on a signal ends the next wait, and no longer the process.
  virtual void catch_signals() = 0;

  void request() { is_requested_ = true; }
  /// Whether a request has come, and is not held off.
  bool is_due() const { return is_requested_ && holds_ == 0; }
  /// Throws Interrupted if a request is due.
  void check() const {
    if (is_due()) throw Interrupted();
  }

 private:
  friend class HoldCancellation;

  std::atomic<bool> is_requested_{false};
  std::atomic<int> holds_{0};
};

/// Holds a cancellation off while it lives: for a step that must not be left half done.
class HoldCancellation {
 public:
  explicit HoldCancellation(Cancellation& cancellation) : cancellation_(cancellation) { ++cancellation_.holds_; }
  ~HoldCancellation() { --cancellation_.holds_; }
  HoldCancellation(const HoldCancellation&) = delete;
  HoldCancellation& operator=(const HoldCancellation&) = delete;

 private:
  Cancellation& cancellation_;
};

/// Requested by this process's SIGINT, SIGTERM and SIGHUP. Once those are caught, a closed pipe ends nothing.
Cancellation& signals();

}  // namespace etcdboot
