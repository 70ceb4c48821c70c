#pragma once

#include "lib/flags/context.hpp"

/// All that stops etcd, as far as its flags show it. docs/refusals.md lists the rules by the ids that messages carry.
namespace etcdboot::flags {

struct Rules {
  const Settings& settings;
  const Context& context;
  Diagnostics& diagnostics;

  /// Refuses under `rule`, at the origin of whichever of `flags` was set highest.
  void refuse(ProblemId rule, const Strings& flags, const std::string& what, const std::string& fix) const;
  void warn(const Strings& flags, const std::string& what) const;
  /// A flag with its value, or that it is not set.
  std::string shown(const std::string& flag) const;
  /// A flag's name in this release.
  std::string translated(const std::string& flag) const;
  /// Whether the release is known, and of this minor or a later one.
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
