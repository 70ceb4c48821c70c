// The commands on the keys in etcd. None prints a value.

#include <fmt/core.h>

#include <set>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "phases/keys/changes.hpp"
#include "phases/keys/undelete.hpp"
#include "phases/keys/usage.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

phases::KeysRequest keys_request(const Call& call) {
  const auto& arguments = call.arguments;
  auto choice = choice_in(call, arguments.last("snapshot"));
  choice.target = any_etcd_in(call);
  return {config_in(arguments), controls_in(arguments), choice, arguments.words};
}

std::size_t count_in(const Arguments& arguments, const std::string& flag, std::size_t usual) {
  const auto count = arguments.has(flag) ? text::parse_unsigned(arguments.last(flag)).value_or(0) : usual;
  if (count != 0) return count;
  throw Error(Exit::invalid, "--" + flag + " " + text::quote(arguments.last(flag)) + " is no number from 1 up",
              "write it as " + std::to_string(usual));
}

Strings usage_row(const phases::PrefixUsage& usage) {
  return {usage.prefix, std::to_string(usage.keys), text::format_size(usage.live_bytes),
          text::format_size(usage.history_bytes), std::to_string(usage.writes)};
}

Value usage_data(const phases::PrefixUsage& usage) {
  return Value::map({{"prefix", text::printable(usage.prefix)},
                     {"keys", usage.keys},
                     {"liveBytes", usage.live_bytes},
                     {"historyBytes", usage.history_bytes},
                     {"writes", usage.writes}});
}

// The largest, and those that are written most, by their places.
std::set<std::size_t> worth_showing(const std::vector<phases::PrefixUsage>& prefixes, std::size_t limit) {
  std::vector<std::size_t> by_writes;
  for (std::size_t i = 0; i < prefixes.size(); ++i) by_writes.push_back(i);
  std::ranges::stable_sort(by_writes, std::greater(), [&](std::size_t i) { return prefixes[i].writes; });
  std::set<std::size_t> shown;
  for (std::size_t i = 0; i < prefixes.size() && shown.size() < limit; ++i) {
    shown.insert(i);
    if (shown.size() < limit) shown.insert(by_writes[i]);
  }
  return shown;
}

}  // namespace

Output run_keys_usage(const Call& call) {
  const auto limit = count_in(call.arguments, "limit", 30);
  const auto report = phases::report_key_usage(call.world, keys_request(call), count_in(call.arguments, "depth", 2));
  std::vector<Strings> rows{{"PREFIX", "KEYS", "LIVE", "HISTORY", "WRITES"}};
  auto prefixes = Value::list();
  for (const auto place : worth_showing(report.prefixes, limit)) {
    rows.push_back(usage_row(report.prefixes[place]));
    prefixes.push(usage_data(report.prefixes[place]));
  }
  phases::PrefixUsage total;
  for (const auto& each : report.prefixes) {
    total.keys += each.keys;
    total.live_bytes += each.live_bytes;
    total.history_bytes += each.history_bytes;
    total.writes += each.writes;
  }
  const auto left_out = report.prefixes.size() - prefixes.items().size();
  rows.push_back(usage_row(total));
  rows.back().front() = left_out == 0 ? "in all" : fmt::format("in all, with {} more", left_out);
  const auto [oldest, last] = report.revisions;
  return {
      table(rows) + fmt::format("\nAt revision {}, with the history and the writes after revision {}.\n", last, oldest),
      Value::map({{"source", report.origin},
                  {"revision", last},
                  {"oldestRevision", oldest},
                  {"prefixes", prefixes},
                  {"leftOut", left_out},
                  {"total", usage_data(total)}})};
}

Output run_keys_changes(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::report_key_changes(
      call.world,
      {keys_request(call), moment_in(call, "since"), arguments.has("deletes"), count_in(arguments, "limit", 200)});
  std::vector<Strings> rows{{"REVISION", "BY", "PUTS", "DELETES", "KEY, OR COMMON PREFIX"}};
  auto changes = Value::list();
  for (const auto& [moment, puts, deletes, prefix] : report.revisions) {
    rows.push_back({std::to_string(moment.revision), moment.time == 0 ? "" : text::format_time(moment.time),
                    std::to_string(puts), std::to_string(deletes), prefix});
    changes.push(Value::map({{"revision", moment.revision},
                             {"time", time_data(moment.time)},
                             {"puts", puts},
                             {"deletes", deletes},
                             {"prefix", text::printable(prefix)}}));
  }
  auto text = report.revisions.empty() ? fmt::format("There is no such change after revision {}.\n", report.after)
                                       : table(rows);
  if (report.left_out != 0)
    text += fmt::format("\n{} earlier revisions are left out; --limit shows more.\n", report.left_out);
  return {text, Value::map({{"source", report.origin},
                            {"afterRevision", report.after},
                            {"revision", report.last},
                            {"changes", changes},
                            {"leftOut", report.left_out}})};
}

Output run_keys_restore(const Call& call) {
  const auto& arguments = call.arguments;
  // An unset shell variable must not stand for every key.
  if (contains(arguments.words, ""))
    throw Error(Exit::invalid, "a prefix is empty", "name one; '*' stands for every key");
  if (!arguments.has("at") && !arguments.has("snapshot")) {
    throw Error(Exit::invalid, ProblemId::usage, "`etcdboot keys restore` needs --at or --snapshot",
                "`etcdboot keys changes --deletes` shows which revision has deleted what; pass one before that");
  }
  const auto [moment, origin, counts] =
      phases::restore_keys(call.world, keys_request(call), arguments.has("overwrite"));
  const auto* verb = call.world.ledger.dry_run ? "Would put" : "Put";
  return {fmt::format("{} back {} from {}; {} overwritten, {} the same, {} left out.\n", verb,
                      phases::count_keys(counts.restored), moment.str(), counts.overwritten, counts.unchanged,
                      counts.changed + counts.leased + counts.own),
          Value::map({{"source", origin},
                      {"revision", moment.revision},
                      {"time", time_data(moment.time)},
                      {"restored", counts.restored},
                      {"overwritten", counts.overwritten},
                      {"unchanged", counts.unchanged},
                      {"leftOut",
                       Value::map({{"changed", counts.changed}, {"leased", counts.leased}, {"own", counts.own}})}})};
}

}  // namespace etcdboot::cmd
