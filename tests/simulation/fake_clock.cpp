// A process's Clock: virtual time, and fibers for threads.
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

class Repeater : public Background {
 public:
  Repeater(Process& process, Duration interval, Clock::Task task)
      : process_(process), scheduler_(process.world.scheduler), task_(std::move(task)) {
    fiber_ = process.spawn([this, interval] {
      try {
        while (rest(interval)) task_();
      } catch (const Killed&) {
        is_stopped_ = true;
      }
      if (owner_) scheduler_.wake(owner_);
    });
  }

  ~Repeater() override {
    is_stopped_ = true;
    owner_ = scheduler_.current();
    scheduler_.wake(fiber_);
    while (!Scheduler::has_ended(*fiber_)) scheduler_.wait_until(Scheduler::never);
  }

 private:
  bool goes_on() const { return !is_stopped_ && !process_.is_killed; }

  bool rest(Duration interval) {
    for (const auto end = scheduler_.now() + interval; goes_on() && scheduler_.now() < end;) scheduler_.wait_until(end);
    return goes_on();
  }

  Process& process_;
  Scheduler& scheduler_;
  Clock::Task task_;
  std::shared_ptr<Fiber> fiber_;
  std::shared_ptr<Fiber> owner_;
  bool is_stopped_ = false;
};

class FakeClock : public Clock {
 public:
  explicit FakeClock(Process& process) : Clock(process), process_(process), world_(process.world) {}

  Duration elapsed() const override { return world_.now(); }
  std::time_t now() const override { return world_.date() + process_.clock_jump / 1s; }

  void run_together(const std::vector<Task>& tasks) override {
    if (tasks.size() == 1) return tasks.front()();
    const auto caller = world_.scheduler.current();
    std::vector<std::exception_ptr> errors(tasks.size());
    auto left = tasks.size();
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      process_.spawn([&, i] {
        try {
          tasks[i]();
        } catch (...) {
          errors[i] = std::current_exception();
        }
        if (--left == 0) world_.scheduler.wake(caller);
      });
    }
    while (left > 0) world_.scheduler.wait_until(Scheduler::never);
    for (const auto& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }

  std::unique_ptr<Background> repeat(Duration interval, Task task) override {
    return std::make_unique<Repeater>(process_, interval, std::move(task));
  }

 private:
  // A poll finds nothing new until the world changes. So a sleep lasts until the next timer, or for a time that grows
  // while nothing changes.
  void sleep(Duration duration) override {
    process_.enter_step();
    if (world_.random.percent(30)) world_.write_as_client();
    const bool has_changed = std::exchange(changes_seen_, world_.changes) != world_.changes;
    stretch_ = has_changed ? world_.random.between(200ms, 1500ms) : std::min<Duration>(stretch_ * 3, 6s);
    const auto to_next_timer = world_.scheduler.next_timer() - world_.now();
    process_.wait(std::max(duration, std::min(stretch_, std::max<Duration>(to_next_timer, stretch_ / 2))));
    process_.enter_call();
  }

  Process& process_;
  World& world_;
  std::uint64_t changes_seen_ = 0;
  Duration stretch_ = 200ms;
};

}  // namespace

std::unique_ptr<Clock> make_clock(Process& process) { return std::make_unique<FakeClock>(process); }

}  // namespace etcdboot::sim
