#pragma once

#include <functional>
#include <string>
#include <vector>

#include "phases/engine/unfinished.hpp"

namespace etcdboot::phases {

/// A change that takes several parts, within one step of a plan. The executor journals it, runs it, and undoes it or
/// leaves it for a rerun. A later command builds it anew from its record, so the record must hold all that finishing or
/// undoing needs.
class Operation {
 public:
  using Part = std::function<void()>;

  virtual ~Operation() = default;

  virtual node::Journal record() const = 0;
  /// Looks at the record and at the world as it is now. It changes nothing.
  virtual Progress progress() = 0;
  /// The parts that are left to do. Each is safe to repeat, and saves the record before it passes a stage.
  virtual std::vector<Part> parts() = 0;
  /// Takes back what the parts have done, and is safe to repeat. Returns what has become of the node.
  virtual std::string undo() = 0;
  /// What to say after a failure that is not undone.
  virtual Problem what_stays() const = 0;

  /// Whether to undo the operation at once when a part has failed.
  virtual bool is_undone_on_failure() { return progress() == Progress::undoable; }
  /// Whether to go on if the journal cannot be written, as work that frees a full disk must.
  virtual bool can_do_without_journal() const { return false; }
  /// False for work on files alone, which may also be done on a copy under `--rootfs`.
  virtual bool is_live() const { return true; }
};

}  // namespace etcdboot::phases
