#include "phases/engine/phase_list.hpp"

#include "lib/diag/error.hpp"

namespace etcdboot::phases {
namespace {

bool is_called(const Phase& phase, const std::string& typed) {
  const auto fits = [&](const std::string& name) {
    const auto group = text::cut(name, "/").before;
    return !name.empty() && (typed == name || typed == group || typed == group + "/all");
  };
  return fits(phase.name) || fits(phase.alias);
}

}  // namespace

Strings select_phases(const PhaseChoice& choice, const std::vector<Phase>& phases) {
  Strings names;
  Strings selected;
  for (const auto& phase : phases) {
    names.push_back(phase.name);
    if (choice.only.empty() || is_called(phase, choice.only)) selected.push_back(phase.name);
  }
  for (const auto& typed : choice.skipped) {
    if (std::none_of(phases.begin(), phases.end(), [&](const Phase& phase) { return is_called(phase, typed); })) {
      throw Error(Exit::invalid, "--skip-phases: " + text::quote(typed) + " is not a phase",
                  "the phases are " + text::join(names, ", "));
    }
    for (const auto& phase : phases) {
      if (is_called(phase, typed)) std::erase(selected, phase.name);
    }
  }
  return selected;
}

Controls controls_for(const PhaseChoice& choice, Controls controls) {
  if (choice.only != "preflight" || !controls.dry_run) return controls;
  controls.dry_run = false;
  controls.ignored_checks.push_back(text::lower(name_of(ProblemId::is_privileged_user)));
  return controls;
}

}  // namespace etcdboot::phases
