#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/diag/interrupt.hpp"
#include "lib/host/system.hpp"
#include "lib/node/state.hpp"
#include "phases/console.hpp"
#include "phases/options.hpp"

namespace etcdboot::phases {

/// What a wait still waits for.
struct Pending {
  std::string what;
  /// A higher step, or a higher amount in any step, is progress.
  int step = 0;
  std::uint64_t amount = 0;
  /// For the error, if the wait ends here.
  std::string detail = {};
  std::string fix = {};
};

/// One run of a command: its options, its host, and its voice.
class Run {
 public:
  Run(Options given, Console& console, std::string command);

  Options options;
  const host::Files files;
  /// How long a wait may go without progress.
  Duration timeout = 2min;
  /// What messages are filed under.
  std::string phase;

  const std::string& command() const { return command_; }
  Console& console() const { return console_; }
  const host::Facts& facts();

  void say(const std::string& text) const { console_.step(phase, text); }
  void detail(const std::string& text) const { console_.detail(phase, text); }
  void note(const std::string& text) const { console_.notice({false, {}, text}); }
  void warn(const std::string& text) const { console_.notice({true, {}, text}); }
  /// Shows the notices, and throws the problems.
  void settle(const Diagnostics& diagnostics) const;
  /// Throws a preflight Error unless the user agrees or gave `--force`.
  void ask(const std::string& question) const;
  /// Whether `--ignore-preflight-errors` names this check.
  bool ignores(const std::string& check) const;

  /// Polls until nothing is pending, and shows what is. Throws once `timeout` passes without progress.
  void await(const std::function<std::optional<Pending>()>& poll) const;

  /// Where a file that the user named lies: below `--rootfs` if it, or for output its folder, is there; else as typed.
  std::string input_path(const std::string& typed) const;
  std::string output_path(const std::string& typed) const;

  /// For a command that changes the node: needs root, and keeps other commands out. On a node that has no state it
  /// writes nothing yet, so call `node_id` before the first change. Returns the work that a kill left unfinished.
  std::optional<node::Journal> begin_changes();
  const std::string& node_id();

 private:
  Console& console_;
  std::string command_;
  std::optional<host::Facts> facts_;
  std::optional<node::Guard> guard_;
  bool began_without_state_ = false;
};

/// Throws a preflight Error if the journal is another command's.
void refuse_other_work(const std::optional<node::Journal>& journal, const std::string& command);

/// Runs steps that change nothing, so that their failure is a refusal: exit status 2.
template <class Steps>
auto as_preflight(Steps steps) {
  try {
    return steps();
  } catch (const Error& error) {
    if (error.status() != Exit::failed || is_interrupted()) throw;
    throw Error(Exit::preflight, error.problems());
  }
}

}  // namespace etcdboot::phases
