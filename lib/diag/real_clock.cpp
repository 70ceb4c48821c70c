#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "lib/diag/clock.hpp"

namespace etcdboot {
namespace {

class Repeater : public Background {
 public:
  Repeater(Duration interval, Clock::Task task)
      : thread_([interval, task = std::move(task)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock guard(mutex);
          std::condition_variable_any woken;
          while (!woken.wait_for(guard, stop, interval, [&] { return stop.stop_requested(); })) task();
        }) {}

 private:
  std::jthread thread_;
};

class RealClock : public Clock {
 public:
  RealClock() : Clock(signals()) {}

  Duration elapsed() const override { return std::chrono::steady_clock::now().time_since_epoch(); }
  std::time_t now() const override { return std::time(nullptr); }

  void run_together(const std::vector<Task>& tasks) override {
    std::vector<std::future<void>> running;
    for (const auto& task : tasks) running.push_back(std::async(std::launch::async, task));
    for (auto& each : running) each.get();
  }

  std::unique_ptr<Background> repeat(Duration interval, Task task) override {
    return std::make_unique<Repeater>(interval, std::move(task));
  }

 private:
  void sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

Clock& real_clock() {
  static RealClock instance;
  return instance;
}

}  // namespace etcdboot
