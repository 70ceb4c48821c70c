#include "tests/simulation/scheduler.hpp"

#include <cxxabi.h>
#include <ucontext.h>

#include <array>
#include <cstring>
#include <optional>
#include <vector>

namespace etcdboot::sim {

using Stack = std::array<char, 512U << 10U>;

/// The Itanium C++ ABI's `__cxa_eh_globals`. It is per thread, and commands wait inside catch blocks.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

struct Fiber {
  Scheduler::Task task;
  std::unique_ptr<Stack> stack;
  ucontext_t context;
  ExceptionState exceptions;
  std::optional<std::pair<Duration, std::uint64_t>> queued_as;
  bool has_ended = false;
};

namespace {

ucontext_t outside_fibers;
Fiber* entered_fiber = nullptr;
std::vector<std::unique_ptr<Stack>> spare_stacks;

void fiber_main() {
  auto* fiber = entered_fiber;
  std::exchange(fiber->task, {})();
  fiber->has_ended = true;
}

void swap_exceptions(ExceptionState& other) {
  void* globals = abi::__cxa_get_globals();
  const auto incoming = other;
  std::memcpy(&other, globals, sizeof other);
  std::memcpy(globals, &incoming, sizeof incoming);
}

}  // namespace

void Scheduler::after(Duration delay, Task task) {
  events_.emplace(Key{now_ + delay, ++serial_}, Event{std::move(task), nullptr});
}

Duration Scheduler::next_timer() const {
  for (const auto& [key, event] : events_) {
    if (event.timer) return key.first;
  }
  return never;
}

std::shared_ptr<Fiber> Scheduler::spawn(Task task) {
  auto fiber = std::make_shared<Fiber>();
  fiber->task = std::move(task);
  if (spare_stacks.empty()) spare_stacks.push_back(std::make_unique_for_overwrite<Stack>());
  fiber->stack = std::move(spare_stacks.back());
  spare_stacks.pop_back();
  getcontext(&fiber->context);
  fiber->context.uc_stack = {fiber->stack->data(), 0, fiber->stack->size()};
  fiber->context.uc_link = &outside_fibers;
  makecontext(&fiber->context, fiber_main, 0);
  enqueue(fiber, now_);
  return fiber;
}

bool Scheduler::has_ended(const Fiber& fiber) { return fiber.has_ended; }

void Scheduler::enqueue(const std::shared_ptr<Fiber>& fiber, Duration time) {
  if (const auto key = fiber->queued_as) events_.erase(*key);
  const Key key{time, ++serial_};
  fiber->queued_as = key;
  events_.emplace(key, Event{{}, fiber});
}

void Scheduler::wait_until(Duration time) {
  if (time != never && (events_.empty() || events_.begin()->first.first > time)) {
    now_ = time;
    return;
  }
  enqueue(current_, time);
  swapcontext(&current_->context, &outside_fibers);
}

void Scheduler::wake(const std::shared_ptr<Fiber>& fiber) {
  if (fiber->queued_as) enqueue(fiber, now_);
}

void Scheduler::run_next() {
  const auto next = events_.extract(events_.begin());
  now_ = next.key().first;
  if (next.mapped().timer) return next.mapped().timer();
  auto& fiber = *(current_ = next.mapped().fiber);
  fiber.queued_as.reset();
  entered_fiber = &fiber;
  swap_exceptions(fiber.exceptions);
  swapcontext(&outside_fibers, &fiber.context);
  swap_exceptions(fiber.exceptions);
  if (fiber.has_ended) spare_stacks.push_back(std::move(fiber.stack));
  current_.reset();
}

bool Scheduler::run_until(Duration limit, const std::function<bool()>& test) {
  // The timer keeps a fiber that runs alone from passing the limit.
  const Key end{now_ + limit, ++serial_};
  events_.emplace(end, Event{[] {}, nullptr});
  while (!test()) {
    if (!events_.contains(end)) return false;
    run_next();
  }
  events_.erase(end);
  return true;
}

void Scheduler::run_for(Duration duration) {
  run_until(duration, [] { return false; });
}

}  // namespace etcdboot::sim
