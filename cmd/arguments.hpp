#pragma once

#include <map>
#include <string>

#include "lib/text/strings.hpp"

namespace etcdboot::cmd {

/// The command line, as it was typed. flags.cpp says what each flag means.
struct Arguments {
  /// The words that are not flags.
  Strings words;
  /// Every value of each flag, by its name without dashes. A switch that is on has one value.
  std::map<std::string, Strings> flags;
  /// The one phase or group of phases to run, such as `certs/etcd-ca`; empty for all.
  std::string phase;

  Strings all(const std::string& flag) const { return flags.contains(flag) ? flags.at(flag) : Strings(); }
  bool has(const std::string& flag) const { return flags.contains(flag); }
  /// The last value, or "".
  std::string last(const std::string& flag) const { return has(flag) ? flags.at(flag).back() : ""; }
  /// The items of a flag that takes comma-separated lists.
  Strings list(const std::string& flag) const { return text::list_items(text::join(all(flag), ",")); }
};

}  // namespace etcdboot::cmd
