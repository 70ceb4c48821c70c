#pragma once

#include <optional>
#include <string>

#include "lib/diag/ids.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::phases {

struct UserConfig;

/// How the user wants a command carried out, whichever it is.
struct Controls {
  bool dry_run = false;
  /// Every question is answered yes.
  bool force = false;
  std::optional<Duration> given_timeout = {};
  /// In lower case.
  Strings ignored_checks = {};

  /// How long a wait may go without progress.
  Duration timeout() const { return given_timeout.value_or(2min); }
  bool ignores(ProblemId check, const std::string& id_suffix = "") const;
  /// These controls, with the timeout and the `dryRun` that the user's documents give.
  Controls with(const UserConfig& user) const;
};

/// What every report of a command that can change something holds.
struct Outcome {
  /// Whether there is a step.
  bool changed = false;
  bool dry_run = false;
  /// The names of the steps that changed something, or in a dry run would.
  Strings steps = {};
};

}  // namespace etcdboot::phases
