// The operator runs what `doctor` prints after `run:`, word for word.
#include <fmt/core.h>

#include "lib/doc/json.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

// The lines for other programs, such as systemctl, are left to the tests on real hosts.
Strings run_lines_of(const Process& doctor) {
  const auto json = doc::parse_json(doctor.output).value_or(doc::Value());
  Strings lines;
  for (const auto& finding : json["findings"].items()) {
    if (finding["command"].str().starts_with("etcdboot ")) add_once(lines, finding["command"].str());
  }
  return lines;
}

Command command_in(const std::string& line) {
  auto words = text::words(line);
  const bool is_group = contains(Strings{"member", "snapshot", "certs", "config", "rollout"}, words.at(1));
  const std::ptrdiff_t end = words.at(1) == "init" ? 4 : is_group ? 3 : 2;
  return {text::join({words.begin() + 1, words.begin() + end}, " "), {words.begin() + end, words.end()}};
}

}  // namespace

bool follow_run_line(World& world, Operator& person, Node& node) {
  const auto doctor = world.run(node, {"doctor"});
  const auto lines = run_lines_of(*doctor);
  if (lines.empty() || world.verdict) return false;
  // Each must work from the state that prints it, and not only the first.
  const auto line = world.random.pick(lines);
  for (const auto& part : text::split(text::replace_all(line, " && ", "\n"), '\n')) {
    const auto command = command_in(part);
    if (command.refounds()) person.destroy_unreachable({&node});
    const auto process = world.run(node, command);
    ++world.counts["run: " + command.verb];
    if (process->has_succeeded()) continue;
    if (process->status != Exit::failed && world.disturbed_at < doctor->started_at)
      world.fail("every run: line works", fmt::format("`{}` on {} is refused", line, node.name));
    return false;
  }
  return true;
}

}  // namespace etcdboot::sim
