#pragma once

#include <optional>
#include <string>

#include "lib/diag/descriptor.hpp"
#include "lib/text/strings.hpp"

/// Other processes: running one, and keeping out of each other's way.
namespace etcdboot::host {

struct Finished {
  int status = 0;
  /// The end of its stdout and stderr.
  std::string output;
};

/// Runs a program from PATH, with `variables` for its whole environment. Nothing if there is no such program.
/// It ends with this process, also on a kill.
std::optional<Finished> run_program(const Strings& command, const Strings& variables);

/// Whether a process began after a file was last written.
bool started_after(int process, const std::string& path);

/// An exclusive lock on a file, which is made if missing. It ends with the descriptor; -1 if another process has it.
Descriptor try_lock(const std::string& path);
/// The id of the process that holds a `flock` on the file: 0 if none does, and -1 if it cannot be seen from here.
int lock_holder(const std::string& path);

}  // namespace etcdboot::host
