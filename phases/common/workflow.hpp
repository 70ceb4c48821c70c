#pragma once

#include <functional>
#include <vector>

#include "phases/commands.hpp"
#include "phases/run.hpp"

/// One list of phases gives the run order, the help, `--skip-phases` and the `phase` subcommands.
namespace etcdboot::phases {

template <class Work>
struct Phase : PhaseInfo {
  std::function<void(Work&)> act;
};

/// The names of the phases that this run includes. Throws if `--skip-phases` names an unknown one.
Strings select_phases(const Run& run, const std::vector<PhaseInfo>& phases);

template <class Work>
void run_phases(Run& run, const std::vector<Phase<Work>>& phases, const Strings& selected, Work& work) {
  for (const auto& phase : phases) {
    run.phase = text::cut(phase.name, "/").before;
    if (contains(selected, phase.name)) phase.act(work);
  }
}

}  // namespace etcdboot::phases
