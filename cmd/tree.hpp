#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cmd/actions.hpp"
#include "cmd/flags.hpp"

namespace etcdboot::cmd {

using Action = std::function<Output(const Call&)>;

/// A node of the command tree, from which parsing, help, man pages and completion all follow.
struct Command {
  std::string name;
  std::string summary;
  /// Such as "NAME ADDRESS..." or "[ENDPOINT]": brackets mark what may be left out, and dots what may repeat.
  std::string arguments = {};
  std::string description = {};
  /// What follows the command's name in an example.
  std::string example = {};
  /// By name, besides those that every command takes.
  std::string flags = {};
  /// Empty for a command that only groups others.
  Action action = {};
  std::vector<Command> children = {};
  /// For a phase: its name in the list, and the command that it is part of.
  std::string phase = {};

  const Command* child(const std::string& word) const;
  std::vector<const Flag*> accepted_flags() const;
};

const Command& command_tree();

/// Calls `visit` with each command and its whole name, such as "etcdboot member list", parents first.
void walk(const Command& command, const std::string& path,
          const std::function<void(const Command&, const std::string&)>& visit);

}  // namespace etcdboot::cmd
