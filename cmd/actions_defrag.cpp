// The command that defragments the members' databases.
#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/defrag/defrag.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_defrag(const Call& call) {
  const auto report = phases::defrag(call.world, {.target = target_in(call.arguments),
                                                  .controls = controls_in(call.arguments),
                                                  .compacts = call.arguments.has("compact")});
  std::vector<Strings> rows{{"NAME", "BEFORE", "AFTER", "FREED"}};
  auto members = Value::list();
  for (const auto& each : report.members) {
    const auto freed = each.bytes_before - std::min(each.bytes_before, each.bytes_after);
    rows.push_back({each.name, text::format_size(each.bytes_before), text::format_size(each.bytes_after),
                    text::format_size(freed)});
    members.push(Value::map({{"name", each.name},
                             {"bytesBefore", each.bytes_before},
                             {"bytesAfter", each.bytes_after},
                             {"bytesFreed", freed}}));
  }
  for (const auto& problem : report.problems) call.terminal.warn(problem.message + "; " + problem.fix);
  return failing_on(report.problems,
                    {table(rows), Value::map({{"members", members}, {"alarmCleared", report.has_cleared_alarm}})});
}

}  // namespace etcdboot::cmd
