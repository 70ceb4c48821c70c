#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/diag/clock.hpp"
#include "lib/diag/events.hpp"

namespace etcdboot {

/// What a wait still waits for.
struct Pending {
  std::string what;
  /// A higher step, or a higher amount in any step, is progress.
  int step = 0;
  std::uint64_t amount = 0;
  /// For the error, if the wait ends here.
  std::string detail = {};
  std::string fix = {};
  std::string id = "TimedOut";
};
using Poll = std::function<std::optional<Pending>()>;

/// Polls until nothing is pending, and shows what is. Throws once `timeout` passes without progress.
void await(Clock& clock, Events& events, Duration timeout, const Poll& poll);

}  // namespace etcdboot
