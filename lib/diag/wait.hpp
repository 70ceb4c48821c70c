#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/diag/clock.hpp"
#include "lib/diag/events.hpp"

namespace etcdboot {

/// Tells the user what a wait is for, and how long it has taken.
class Waiting {
 public:
  Waiting(const Clock& clock, Events& events) : clock_(clock), events_(events), start_(clock.elapsed()) {}

  /// Tells the user at once.
  void tell(const std::string& what, const std::string& detail = "");
  /// Tells the user once the wait has lasted 5 s, and then every 15 s. Call it at each poll.
  void remind(const std::string& what, const std::string& detail = "");

 private:
  const Clock& clock_;
  Events& events_;
  Duration start_;
  Deadline next_reminder_{clock_, 5s};
};

/// Polls until `test` holds, and tells the user of a long wait. False if `limit` passes first.
bool poll_until(Clock& clock, Events& events, const std::string& what, Duration limit,
                const std::function<bool()>& test, Duration interval = 25ms);

/// What a wait still waits for.
struct Pending {
  std::string what;
  /// A higher step, or a higher amount in any step, is progress.
  int step = 0;
  std::uint64_t amount = 0;
  /// These go into the error, if the wait times out in this state.
  std::string detail = {};
  std::string fix = {};
  ProblemId id = ProblemId::timed_out;
  std::string log_line = {};
};
using Poll = std::function<std::optional<Pending>()>;

/// Polls until nothing is pending, and shows what is. Throws once `timeout` passes without progress.
void await(Clock& clock, Events& events, Duration timeout, const Poll& poll);

}  // namespace etcdboot
