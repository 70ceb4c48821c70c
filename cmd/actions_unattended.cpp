// The commands that let a cluster run with nobody logged in.

#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/maintain/maintain.hpp"
#include "phases/rollout/cancel.hpp"
#include "phases/rollout/wait.hpp"
#include "phases/timer/timer.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_maintain(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::maintain(call.world, {.controls = controls_in(arguments),
                                                    .applies = arguments.has("apply"),
                                                    .stays = arguments.has("stay"),
                                                    .metrics_file = arguments.last("metrics-file")});
  auto data = Value::map({{"done", report.done}, {"config", phases::name_of(report.config)}});
  if (report.newest_backup != 0) data.slot("newestBackup") = text::format_time(report.newest_backup);
  auto output = failing_on(report.failures, {"", data});
  call.terminal.print_problems(output.errors);
  return output;
}

Output run_timer_enable(const Call& call) {
  const auto& arguments = call.arguments;
  phases::TimerRequest request{.controls = controls_in(arguments), .pause = period_in(arguments, "every")};
  if (const auto pause = request.pause.value_or(1s); pause < 1s || pause % 1s != 0s)
    throw Error(Exit::invalid,
                "--every " + text::quote(arguments.last("every")) + " is less than a second, or has a fraction of one",
                "write it as 1m");
  for (const std::string flag : {"apply", "metrics-file"}) {
    if (arguments.has(flag) && arguments.has("no-" + flag))
      throw Error(Exit::invalid, ProblemId::usage, "--" + flag + " and --no-" + flag + " contradict each other",
                  "pass one of them");
  }
  if (arguments.has("apply") || arguments.has("no-apply")) request.applies = arguments.has("apply");
  if (arguments.has("metrics-file")) request.metrics_file = host::absolute(arguments.last("metrics-file"));
  if (arguments.has("no-metrics-file")) request.metrics_file = "";
  if (arguments.has("timeout")) request.timeout = arguments.last("timeout");
  const auto options = phases::enable_timer(call.world, request);
  return {"", Value::map({{"apply", options.applies},
                          {"everySeconds", options.pause / 1s},
                          {"metricsFile", options.metrics_file}})};
}

Output run_timer_disable(const Call& call) {
  phases::disable_timer(call.world, controls_in(call.arguments));
  return {};
}

Output run_rollout_cancel_downgrade(const Call& call) {
  phases::cancel_enabled_downgrade(call.world, target_in(call), controls_in(call.arguments));
  return {};
}

Output run_rollout_wait(const Call& call) {
  Strings names;
  auto members = Value::list();
  for (const auto& health : phases::await_rollout(call.world, target_in(call), controls_in(call.arguments)).members) {
    names.push_back(health.member.name);
    members.push(Value::map({{"id", etcd::to_string(health.member.id)},
                             {"name", health.member.name},
                             {"version", health.status ? health.status->version : ""}}));
  }
  return {"Every member has the stored config and trust: " + text::join(names, ", ") + ".\n",
          Value::map({{"members", members}})};
}

}  // namespace etcdboot::cmd
