// The command that defragments the members' databases.
#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/defrag/defrag.hpp"

namespace etcdboot::cmd {

using doc::Value;

Output run_defrag(const Call& call) {
  const auto report = phases::defrag(call.world, {.target = any_etcd_in(call),
                                                  .controls = controls_in(call.arguments),
                                                  .compacts = call.arguments.has("compact")});
  std::vector<Strings> rows{{"NAME", "BEFORE", "AFTER", "FREED"}};
  auto members = Value::list();
  for (const auto& each : report.members) {
    auto& row = rows.emplace_back(Strings{each.name, text::format_size(each.bytes_before), "", ""});
    auto item = Value::map({{"name", each.name}, {"bytesBefore", each.bytes_before}});
    if (const auto after = each.bytes_after) {
      const auto freed = each.bytes_before - std::min(each.bytes_before, *after);
      row[2] = text::format_size(*after);
      row[3] = text::format_size(freed);
      item.slot("bytesAfter") = *after;
      item.slot("bytesFreed") = freed;
    }
    members.push(std::move(item));
  }
  for (const auto& problem : report.problems) call.terminal.warn(problem.message + "; " + problem.fix);
  return failing_on(report.problems,
                    {table(rows), Value::map({{"members", members}, {"alarmCleared", report.has_cleared_alarm}})});
}

}  // namespace etcdboot::cmd
