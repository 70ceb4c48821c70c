#pragma once

#include <string>

#include "lib/diag/shell_command.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::supervisor {

/// The command that moves a definition one folder up, where nothing runs it, and overwrites nothing there.
inline ShellCommand command_to_move_out(const std::string& file) {
  return ShellCommand("mv --backup=numbered").with(file).with(path::parent(path::parent(file)) + "/");
}

}  // namespace etcdboot::supervisor
