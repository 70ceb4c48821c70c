#include "lib/diag/wait.hpp"

#include <fmt/core.h>

#include <map>

namespace etcdboot {

void await(Clock& clock, Events& events, Duration timeout, const Poll& poll) {
  Deadline deadline(clock, timeout);
  Deadline next_word(clock, 0s);
  std::map<int, std::uint64_t> furthest;
  std::string shown;
  for (Deadline steady(clock, 0s); const auto pending = poll(); clock.pause(25ms)) {
    const auto [best, is_new] = furthest.try_emplace(pending->step, pending->amount);
    if (is_new || pending->amount > best->second) deadline = Deadline(clock, timeout);
    best->second = std::max(best->second, pending->amount);
    if (deadline.has_passed()) {
      throw Error(Exit::failed, pending->id,
                  fmt::format("timed out after {} of waiting for {}{}{}", text::format_duration(timeout), pending->what,
                              pending->detail.empty() ? "" : ": ", pending->detail),
                  pending->fix);
    }
    if ((pending->what != shown && steady.has_passed()) || next_word.has_passed()) {
      const bool repeats = pending->what == shown && !pending->detail.empty();
      events.step("waiting for " + pending->what + (repeats ? ": " + pending->detail : ""));
      shown = pending->what;
      steady = Deadline(clock, 500ms);
      next_word = Deadline(clock, 15s);
    }
  }
}

}  // namespace etcdboot
