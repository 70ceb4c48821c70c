#pragma once

#include <span>
#include <string>
#include <string_view>

namespace etcdboot {

/// Tells one kind of finding or error from another. ids.def is the table of them.
enum class ProblemId {
  none,
#define ETCDBOOT_ID(id, ...) id,
#include "lib/diag/ids.def"
#undef ETCDBOOT_ID
};

enum class Severity {
  hint,     ///< Nothing is wrong yet. Only `doctor` has these, and keeps them apart from its findings.
  warning,  ///< Stops nothing.
  check,    ///< Stops the command, unless `--ignore-preflight-errors` names its id.
  guard,    ///< Stops the command whatever is ignored, since it guards the data.
};

/// One row of ids.def.
struct ProblemInfo {
  /// The tables of docs/refusals.md.
  enum class Section { fatal_rules, policy_rules, checks, guards, errors, warnings, doctor, hints };

  ProblemId id = ProblemId::none;
  /// A name that ends in a dash is completed by a finding's `id_suffix`.
  std::string_view name;
  /// A finding has this severity unless the check that makes it gives a different one.
  Severity severity = Severity::guard;
  Section section = Section::errors;
  /// The id's line in its section, in Markdown.
  std::string_view help;

  // A row may leave out the fields below.

  /// Whether the cause can go away with no repair on this node, as when an election or another node's work finishes.
  bool can_pass_by_waiting = false;
  /// Whether `--ignore-preflight-errors=all` leaves this check in force. `all` is for the host's quirks: it lets no
  /// misspelt flag through to etcd, splits no cluster, and founds no empty cluster in place of a lost one.
  bool must_be_named = false;
  /// `doctor` lists a lower rank first, so that a cause comes before its effects. Ranks from 100 can lose data, those
  /// from 200 keep all else on this node from working, and those from 400 take the cluster down.
  int rank = 1000;
  /// For an id of a different section: what the id means when `doctor` reports it.
  std::string_view help_in_doctor = {};
  /// When `doctor` counts the finding as a fault, if the usual severity does not tell that.
  std::string_view fault_in_doctor = {};
};

/// Every row, in the order of ids.def. `ProblemId::none` is not among them.
std::span<const ProblemInfo> all_problems();

/// As users see it, such as `NoQuorum`; "" for none.
std::string name_of(ProblemId id);
/// `ProblemId::failed` for a name that is not in the table.
ProblemId id_named(std::string_view name);
Severity severity_of(ProblemId id);
int rank_of(ProblemId id);
/// After such an error `up` tries again until its timeout, and a timer's apply waits and reports no refusal.
bool can_pass_by_waiting(ProblemId id);
/// Whether `--ignore-preflight-errors=all` turns a failure with this id into a warning.
bool is_covered_by_all(ProblemId id);

}  // namespace etcdboot
