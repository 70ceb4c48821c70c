#pragma once

#include "lib/node/upkeep.hpp"
#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

/// Whether the node's member is gone by a reset, so that a pass has nothing to do.
bool has_been_reset(const Checker& checker);

/// Runs the tasks of one pass, so that one that fails stops no other. It stays failed until it succeeds.
class Tasks {
 public:
  using Work = std::function<void()>;
  /// Whether a task that keeps failing is tried ever more slowly. The others cost next to nothing.
  enum class Retry { at_each_pass, slowly };

  Tasks(const Checker& checker, node::Upkeep& upkeep) : checker_(checker), upkeep_(upkeep) {}

  /// `step` tells the parts of one task apart in the notes.
  void run(const std::string& task, const std::string& step, Retry retry, const Work& work);
  /// For a step that this pass cannot run. It keeps any failure that it has.
  void leave_out(const std::string& step);
  /// Runs work within a step, or outside all. False if it has not come to its end.
  bool attempt(const std::string& task, const Work& work);
  /// No further work is begun.
  void end() { is_over_ = true; }

  /// The subject of each is the name of its task.
  const Findings& failures() const { return failures_; }

 private:
  bool is_disturbed() const;

  const Checker& checker_;
  node::Upkeep& upkeep_;
  Findings failures_;
  /// The last failure within the present step.
  std::optional<node::FailingTask> failed_;
  bool is_over_ = false;
};

}  // namespace etcdboot::phases
