#pragma once

#include <optional>
#include <string>

#include "lib/diag/ids.hpp"
#include "lib/layers/user_config.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::phases {

/// The options that every command takes.
struct Controls {
  bool dry_run = false;
  /// Every question is answered yes.
  bool force = false;
  std::optional<Duration> given_timeout = {};
  /// The ids of the checks, in lower case.
  Strings ignored_checks = {};

  /// How long a wait may go without progress.
  Duration timeout() const { return given_timeout.value_or(2min); }
  bool ignores(ProblemId check, const std::string& id_suffix = "") const;
  /// These controls, with the timeout and the `dryRun` that the user's documents give.
  Controls with(const layers::UserConfig& user) const;
};

}  // namespace etcdboot::phases
