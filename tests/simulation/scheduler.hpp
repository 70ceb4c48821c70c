#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "lib/text/units.hpp"

namespace etcdboot::sim {

struct Fiber;

/// Virtual time on one thread. Fibers and timers run in the order of their times, and of their making.
class Scheduler {
 public:
  using Task = std::function<void()>;
  static constexpr Duration never = Duration::max();

  Duration now() const { return now_; }
  /// `task` must neither wait nor throw.
  void after(Duration delay, Task task);
  Duration next_timer() const;

  /// `task` may wait, and must not throw.
  std::shared_ptr<Fiber> spawn(Task task);
  static bool has_ended(const Fiber& fiber);
  const std::shared_ptr<Fiber>& current() const { return current_; }
  /// For a fiber: lets all else run until `time`, or until it is woken.
  void wait_until(Duration time);
  void wake(const std::shared_ptr<Fiber>& fiber);

  /// For the caller outside all fibers. False if `limit` passes before `test` holds.
  bool run_until(Duration limit, const std::function<bool()>& test);
  void run_for(Duration duration);

 private:
  using Key = std::pair<Duration, std::uint64_t>;
  struct Event {
    Task timer;
    std::shared_ptr<Fiber> fiber;
  };

  void enqueue(const std::shared_ptr<Fiber>& fiber, Duration time);
  void run_next();

  Duration now_{};
  std::uint64_t serial_ = 0;
  std::map<Key, Event> events_;
  std::shared_ptr<Fiber> current_;
};

}  // namespace etcdboot::sim
