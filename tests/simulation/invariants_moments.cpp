// The invariants of going back to a moment.

#include <fmt/core.h>

#include "lib/doc/json.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

void Invariants::check_is_as_it_was(const Process& process, const State& restored) {
  const auto& all = world_.raft.running();
  const auto* source = first_where(all, [&](const EtcdPointer& each) {
    return each->state.history == restored.history && each->state.revision >= restored.revision;
  });
  if (source == nullptr) return;
  const auto then = (*source)->state_at(restored.revision);
  ++world_.counts["a folded snapshot is compared with its source"];
  if (then.revision != restored.revision || then.writes != restored.writes || then.keys != restored.keys)
    fail(process, "a moment comes back as it was", fmt::format("its revision {} differs", restored.revision));
}

void Invariants::check_going_back(const Process& process) {
  const auto& command = process.command;
  if (!command.may_change() || !process.has_succeeded()) return;
  if (command.verb == "snapshot export") {
    if (const auto state = folded_state(process.node.disk.content(command.arguments.front())))
      check_is_as_it_was(process, *state);
  }
  const auto leader = world_.raft.serving_leader();
  if (command.verb != "keys restore" || !leader || !runs_[process.id].is_alone || !is_calm(process)) return;
  const auto report = doc::parse_json(process.output).value_or(doc::Value());
  ++world_.counts[report["source"].str().starts_with(backup_folder) ? "keys come back from the store"
                                                                    : "keys come back from etcd's history"];
  for (const auto& [key, then] : leader->state_at(report["revision"].number()).keys) {
    const auto now = leader->state.get(key);
    const bool is_back = now.revision != 0 && (now.value == then.value || !command.has("--overwrite"));
    if (key.starts_with(command.arguments.front()) && !is_back)
      fail(process, "a deleted key comes back", "it has succeeded without " + key);
  }
}

}  // namespace etcdboot::sim
