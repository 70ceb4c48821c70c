// The invariants of a plan: a dry run names the steps of the real run, and what has no step changes nothing.

#include <fmt/core.h>

#include "lib/cluster/lock.hpp"
#include "lib/doc/json.hpp"
#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

Strings steps_of(const Process& process) {
  const auto report = doc::parse_json(process.output).value_or(doc::Value());
  Strings steps;
  for (const auto& step : report["steps"].items()) steps.push_back(step.str());
  return steps;
}

}  // namespace

void Invariants::compare_runs(const Process& dry, const Process& real) {
  // Only trying to take the lock shows that it cannot be had.
  const bool may_lack_lock = !cluster_.alarms.empty() || cluster_.get(cluster::lock_key).revision != 0;
  if (world_.disturbed_at >= dry.started_at || may_lack_lock || real.status != Exit::preflight) return;
  // A dry run names a wait, and cannot know how it ends.
  if (text::has(dry.messages, "would wait until") && text::has(real.messages, "timed out")) return;
  if (dry.has_succeeded() && !text::has(dry.messages, "warning"))
    fail(real, "a dry run decides as the real run does", "it refuses, and its dry run gave no warning");
}

bool Invariants::was_quiet_for(const Process& process) const {
  const auto is_well = [&](const Node& node) {
    const auto is_open = [](Ports blocked) { return blocked == no_port; };
    return node.is_on && node.kubelet.works() && !node.is_disk_full && node.is_mounted && !world_.has_expired(node) &&
           std::ranges::all_of(node.blocked, is_open);
  };
  const auto serves = [&](const Member& member) {
    if (process.node.is_stopped_by_hand() && member.name == process.node.name) return true;
    return std::ranges::any_of(world_.raft.running(), [&](const EtcdPointer& etcd) {
      return etcd->member_id == member.id && etcd->is_ready && world_.raft.is_in_quorum(*etcd);
    });
  };
  if (world_.disturbed_at >= process.started_at || world_.denies_access || world_.is_dns_down) return false;
  if (process.command.refounds()) return is_well(process.node);
  return cluster_.alarms.empty() && cluster_.get(cluster::lock_key).revision == 0 &&
         std::ranges::all_of(world_.nodes, is_well) && std::ranges::all_of(cluster_.members, serves);
}

void Invariants::compare_steps(const Process& dry, const Process& real) {
  const auto* rule = "a dry run names the steps of the real run";
  if (!real.has_succeeded()) return;
  if (!dry.has_succeeded()) return fail(real, rule, "it succeeds, and its dry run has failed");
  const auto foretold = steps_of(dry);
  const auto done = steps_of(real);
  if (foretold != done)
    return fail(real, rule,
                fmt::format("it foretells [{}], and does [{}]", text::join(foretold, "; "), text::join(done, "; ")));
  if (!done.empty()) ++world_.counts["steps compared for " + real.command.verb];
}

void Invariants::check_changes_are_told(const Process& process) {
  const auto& run = runs_[process.id];
  const bool has_changed_certificates = run.has_node_to_itself && world_.disturbed_at < process.started_at &&
                                        run.certificates != process.node.certificates();
  if (!run.has_changed_member && !has_changed_certificates) return;
  if (process.status == Exit::preflight || process.status == Exit::invalid)
    fail(process, "a refusal has changed nothing",
         fmt::format("it has made a change, and exits with {}", static_cast<int>(process.status)));
  if (process.has_succeeded() && steps_of(process).empty())
    fail(process, "every change is a step", "it has made a change, and names no step");
}

}  // namespace etcdboot::sim
