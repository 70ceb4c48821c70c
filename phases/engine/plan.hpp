#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "lib/diag/finding.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::phases {

/// The findings and the question that must be passed before a plan's first step runs.
struct Decision {
  Findings findings = {};
  /// What the user must agree to, and a notice that goes before it; or "".
  std::string question = {};
  std::string notice = {};
};

/// One thing that a command does. `Action` is a feature's own type, which tells its steps apart.
template <class Action>
struct Step {
  Action action;
  /// Each name is worded to follow "would". A step has several if it is undone as a whole, like an operation.
  Strings names;
  /// False for a step that only waits, or keeps what is there.
  bool is_change = true;
  /// For init and join: the phase that the step belongs to.
  std::string phase = {};
};

/// All that a command is to do, as data. Pure functions make it, and the executor prints its steps or runs them.
template <class Action>
struct Plan : Decision {
  std::vector<Step<Action>> steps = {};

  /// Adds a step; or only the name, if the last step has this action.
  void add(Action action, std::string name) {
    if (steps.empty() || steps.back().action != action) steps.push_back({action, {}});
    add_once(steps.back().names, std::move(name));
  }
  void add_unchanging(Action action, std::string name) { steps.push_back({action, {std::move(name)}, false}); }
  bool has(Action action) const { return std::ranges::find(steps, action, &Step<Action>::action) != steps.end(); }
  /// The names of the steps that change something.
  Strings changes() const {
    Strings names;
    for (const auto& step : steps) append(names, step.is_change ? step.names : Strings());
    return names;
  }
};

/// The action of a plan that has just one step.
enum class OnlyStep { run };

}  // namespace etcdboot::phases
