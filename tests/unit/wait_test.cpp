#include "lib/diag/wait.hpp"

#include "tests/unit/heard.hpp"
#include "tests/unit/skipping_clock.hpp"

namespace etcdboot::test {

TEST_CASE("a wait says what it is for, and how long it has taken") {
  SkippingClock clock;
  Heard events;
  await(clock, events, 2min, [&]() -> std::optional<Pending> {
    if (clock.elapsed() < 2s) return Pending{"the pod"};
    return clock.elapsed() < 30s ? std::optional(Pending{"a leader", 1, 0, "none yet"}) : std::nullopt;
  });
  CHECK(events.steps == Strings{"waiting for the pod", "waiting for a leader (2s so far)",
                                "waiting for a leader (7s so far): none yet",
                                "waiting for a leader (22s so far): none yet"});
}

TEST_CASE("a wait that times out keeps etcd's log line apart from its own words") {
  SkippingClock clock;
  Heard events;
  std::string line;
  try {
    await(clock, events, 1s, [] { return Pending{.what = "etcd", .detail = "it said: no", .log_line = "no"}; });
  } catch (const Error& error) {
    line = error.followed_by("the member keeps its data").log_line();
  }
  CHECK(line == "no");
}

TEST_CASE("a wait that is usually short speaks only once it is long") {
  SkippingClock clock;
  Heard events;
  CHECK(poll_until(clock, events, "the stop", 1min, [&] { return clock.elapsed() > 4s; }));
  CHECK(events.steps.empty());
  CHECK_FALSE(poll_until(clock, events, "the stop", 21s, [] { return false; }));
  CHECK(events.steps == Strings{"waiting for the stop (5s so far)", "waiting for the stop (20s so far)"});
}

}  // namespace etcdboot::test
