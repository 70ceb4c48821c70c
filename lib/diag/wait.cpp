#include "lib/diag/wait.hpp"

#include <fmt/core.h>

#include <map>

namespace etcdboot {

void Waiting::tell(const std::string& what, const std::string& detail) {
  const auto seconds = (clock_.elapsed() - start_) / 1s;
  events_.step("waiting for " + what + (seconds > 0 ? fmt::format(" ({}s so far)", seconds) : "") +
               (detail.empty() ? "" : ": " + detail));
  next_reminder_ = Deadline(clock_, seconds < 5 ? 5s : 15s);
}

void Waiting::remind(const std::string& what, const std::string& detail) {
  if (next_reminder_.has_passed()) tell(what, detail);
}

bool poll_until(Clock& clock, Events& events, const std::string& what, Duration limit,
                const std::function<bool()>& test, Duration interval) {
  Waiting waiting(clock, events);
  const auto is_over = [&] {
    if (test()) return true;
    waiting.remind(what);
    return false;
  };
  return poll_until(clock, limit, is_over, interval);
}

void await(Clock& clock, Events& events, Duration timeout, const Poll& poll) {
  Deadline deadline(clock, timeout);
  Waiting waiting(clock, events);
  std::map<int, std::uint64_t> furthest;
  std::string shown;
  for (Deadline steady(clock, 0s); const auto pending = poll(); clock.pause(25ms)) {
    const auto [best, is_new] = furthest.try_emplace(pending->step, pending->amount);
    if (is_new || pending->amount > best->second) deadline = Deadline(clock, timeout);
    best->second = std::max(best->second, pending->amount);
    if (deadline.has_passed()) {
      const auto what = fmt::format("timed out after {} of waiting for {}{}{}", text::format_duration(timeout),
                                    pending->what, pending->detail.empty() ? "" : ": ", pending->detail);
      const Problem problem{
          .origin = Origin(), .what = what, .fix = pending->fix, .id = pending->id, .log_line = pending->log_line};
      throw Error(Exit::failed, std::vector{problem});
    }
    if (pending->what != shown && steady.has_passed()) {
      waiting.tell(pending->what);
      shown = pending->what;
      steady = Deadline(clock, 500ms);
    }
    waiting.remind(pending->what, pending->detail);
  }
}

}  // namespace etcdboot
