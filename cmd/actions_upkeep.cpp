// The command for the database.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/defrag/defrag.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_defrag(const Call& call) {
  const auto report = phases::defrag(
      call.world, {target_in(call.arguments), controls_in(call.arguments), call.arguments.has("compact")});
  auto members = Value::list();
  for (const auto& each : report.members) {
    members.push(Value::map({{"name", each.name},
                             {"bytesBefore", each.bytes_before},
                             {"bytesAfter", each.bytes_after},
                             {"bytesFreed", each.bytes_before - std::min(each.bytes_before, each.bytes_after)}}));
  }
  for (const auto& problem : report.problems) call.terminal.warn(problem.message + "; " + problem.fix);
  return failing_on(report.problems,
                    {Value::map({{"members", members}, {"alarmCleared", report.has_cleared_alarm}}), report.outcome});
}

}  // namespace etcdboot::cmd
