#pragma once

#include <functional>
#include <string>
#include <vector>

#include "phases/engine/controls.hpp"

/// One list of phases gives the order of the steps, the help, `--skip-phases` and the `phase` subcommands.
namespace etcdboot::phases {

/// A phase of init or join. A name with a slash belongs to a group.
struct Phase {
  std::string name;
  std::string help;
  std::string alias = {};
};

/// The last phase of every command that makes a member.
inline Phase timer_phase() { return {"timer", "Have systemd run `etcdboot maintain`; once skipped, it stays off"}; }

/// A phase, and the pure function that adds its steps to a plan; null for a phase that has none.
template <class SomePlan>
struct PlannedPhase : Phase {
  std::function<void(SomePlan&)> add_steps;
};

/// Has each of the `selected` phases add its steps to `plan`, in the order of `phases`.
template <class SomePlan>
void add_phases(SomePlan& plan, const std::vector<PlannedPhase<SomePlan>>& phases, const Strings& selected) {
  for (const auto& phase : phases) {
    if (!phase.add_steps || !contains(selected, phase.name)) continue;
    phase.add_steps(plan);
    for (auto& step : plan.steps) {
      if (step.phase.empty()) step.phase = text::cut(phase.name, "/").before;
    }
  }
}

struct PhaseChoice {
  /// The one phase or group of phases to run, such as `certs/etcd-ca`; empty for all.
  std::string only = {};
  Strings skipped = {};
};

/// The names of the phases that this run includes. Throws if an unknown one is to be skipped.
Strings select_phases(const PhaseChoice& choice, const std::vector<Phase>& phases);
/// Preflight alone changes nothing, so it gives its verdict in a dry run too, and then needs no root.
Controls controls_for(const PhaseChoice& choice, Controls controls);

}  // namespace etcdboot::phases
