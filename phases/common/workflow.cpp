#include "phases/common/workflow.hpp"

namespace etcdboot::phases {
namespace {

bool is_called(const PhaseInfo& phase, const std::string& typed) {
  const auto fits = [&](const std::string& name) {
    const auto group = text::cut(name, "/").before;
    return !name.empty() && (typed == name || typed == group || typed == group + "/all");
  };
  return fits(phase.name) || fits(phase.alias);
}

}  // namespace

Strings select_phases(const Run& run, const std::vector<PhaseInfo>& phases) {
  Strings names;
  Strings selected;
  for (const auto& phase : phases) {
    names.push_back(phase.name);
    if (run.options.phase.empty() || is_called(phase, run.options.phase)) selected.push_back(phase.name);
  }
  for (const auto& typed : text::list_items(text::join(run.options.skip_phases, ","))) {
    if (std::none_of(phases.begin(), phases.end(), [&](const PhaseInfo& phase) { return is_called(phase, typed); })) {
      throw Error(Exit::invalid, "--skip-phases: " + text::quote(typed) + " is not a phase",
                  "the phases are " + text::join(names, ", "));
    }
    for (const auto& phase : phases) {
      if (is_called(phase, typed)) std::erase(selected, phase.name);
    }
  }
  return selected;
}

}  // namespace etcdboot::phases
