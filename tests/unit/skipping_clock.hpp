#pragma once

#include "lib/diag/clock.hpp"
#include "tests/unit/support.hpp"

namespace etcdboot::test {

/// Its pauses take no time.
class SkippingClock : public Clock {
 public:
  SkippingClock() : Clock(signals()) {}
  Duration elapsed() const override { return elapsed_; }
  std::time_t now() const override { return some_day; }
  void run_together(const std::vector<Task>& /*tasks*/) override { FAIL("no task was expected"); }
  std::unique_ptr<Background> repeat(Duration /*interval*/, Task /*task*/) override { return nullptr; }

 private:
  void sleep(Duration duration) override { elapsed_ += duration; }

  Duration elapsed_ = {};
};

}  // namespace etcdboot::test
