#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "lib/flags/version.hpp"
#include "lib/text/strings.hpp"

/// What each etcd release accepts, from flags.tsv and gates.tsv.
namespace etcdboot::flags {

/// While layers merge, each feature gate is a flag of its own, named with this prefix.
constexpr std::string_view gate_prefix = "gate:";

/// A flag or a feature gate.
struct Spec {
  std::string name;
  /// bool, int, uint, duration, string, list, urls or `enum:a|b`.
  std::string_view type;
  /// For each minor whose .0 lacks the flag, the first release that has it.
  std::string_view first_patches;
  /// The flag's state in each minor from 3.3: `absent` stops etcd, `ignored` does nothing, and any other state works.
  std::array<std::string_view, newest_minor - oldest_minor + 1> states;
  /// The newer name, if the flag was renamed.
  std::string_view replacement;

  std::string_view state(const Version& version) const;
  /// Every flag exists in a release that is not known.
  bool exists_in(const Release& release) const;
  /// The releases that have the flag, for a message, such as "from etcd 3.4.25 and 3.5.8 on".
  std::string lifetime() const;
};

const std::vector<Spec>& all_specs();
const Spec* find_spec(std::string_view name);
bool exists(std::string_view name, const Release& release);
Strings names_in(const Release& release);

/// The name under which `release` takes this setting: renamed forward or back, or as it is.
std::string translate(const std::string& name, const Release& release);
/// The newest name of a setting, which is the same for all its spellings.
std::string canonical(const std::string& name);

/// `ETCD_MAX_WALS` for `max-wals`.
std::string variable_of(std::string_view flag);
/// The flag that a variable sets in some release, or "".
std::string flag_of(std::string_view variable);

/// The flags that choose how a member finds its cluster; etcd takes at most one.
const Strings& bootstrap_flags();
/// Whether a flag describes one founder, and so must not reach other nodes.
bool is_founding(std::string_view flag);
/// A flag's value, or a stand-in if it must not be shown.
std::string masked(std::string_view flag, std::string_view value);
/// A flag with its value, for a message.
std::string show(std::string_view flag, std::string_view value);

}  // namespace etcdboot::flags
