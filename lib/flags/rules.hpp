#pragma once

#include "lib/flags/context.hpp"

/// Checks for whatever in its flags would stop etcd. docs/refusals.md lists the rules by the ids that messages carry.
namespace etcdboot::flags {

struct Rules {
  const Settings& settings;
  const Context& context;
  Diagnostics& diagnostics;

  /// Refuses under `rule`, at the origin of whichever of `flags` the highest layer set.
  void refuse(ProblemId rule, const Strings& flags, const std::string& what, const std::string& fix) const;
  void warn(const Strings& flags, const std::string& what) const;
  /// A flag with its value, or with "(not set)", for a message.
  std::string shown(const std::string& flag) const;
  /// A flag's name in this release.
  std::string translated(const std::string& flag) const;
  /// Whether the release is known, and its minor version is at least `minor`.
  bool since(int minor) const { return context.release && context.release->minor >= minor; }
  bool is_minor(int minor) const { return context.release && context.release->minor == minor; }
};

void check_names_and_types(const Rules& rules);
void check_values(const Rules& rules);
void check_limits(const Rules& rules);
void check_urls(const Rules& rules);
void check_bootstrap(const Rules& rules);
void check_tls(const Rules& rules);

}  // namespace etcdboot::flags
