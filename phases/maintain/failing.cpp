#include "phases/maintain/failing.hpp"

namespace etcdboot::phases {
namespace {

ProblemId id_or_failed(ProblemId id) { return id == ProblemId::none ? ProblemId::failed : id; }

std::time_t next_try(const node::FailingTask& failing) {
  if (failing.tries < 2) return failing.time;
  return failing.time + std::min<Duration>(10s * (1U << std::min<std::uint64_t>(failing.tries - 2, 9)), 1h) / 1s;
}

}  // namespace

Findings failures_of(const std::string& task, const Error& error) {
  Findings findings;
  for (const auto& each : error.problems())
    findings.push_back({id_or_failed(each.id), Severity::guard, task, each.str(), each.fix});
  return findings;
}

node::FailingTask failing_after(const node::FailingTask& before, const std::string& task, const Error& error,
                                std::time_t now) {
  const auto& first = error.problems().front();
  return {task,        name_of(id_or_failed(first.id)),
          first.str(), first.fix,
          now,         error.status() == Exit::failed ? before.tries + 1 : 0};
}

// A failure in the future is by a clock that was ahead.
bool is_resting(const node::FailingTask& failing, std::time_t now) {
  return now >= failing.time && now < next_try(failing);
}

Finding still_failing(const node::FailingTask& failing, std::time_t now) {
  auto message = failing.what + " (as of " + text::format_time(failing.time);
  if (is_resting(failing, now))
    message += "; the next try is at " + text::format_time(next_try(failing)) + ", or with --force";
  return {id_named(failing.id), Severity::guard, failing.task, message + ")", failing.fix};
}

}  // namespace etcdboot::phases
