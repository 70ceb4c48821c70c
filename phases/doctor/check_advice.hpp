#pragma once

#include <functional>

#include "phases/views/cluster.hpp"

/// A check names the command that repairs what it has found, and does not know what else is wrong.
namespace etcdboot::phases {

constexpr const char* restore_latest = "etcdboot snapshot restore latest";

/// Why etcdboot would fail with these arguments, as a dry run shows it.
using Rehearse = std::function<std::vector<Problem>(const Strings& arguments)>;

/// What could make a command fail in the present state.
struct Obstacles {
  Rehearse rehearse = {};
  /// The findings of preflight that are faults.
  Findings of_host = {};
  /// Whether the member is down, and has not been changed outside etcdboot.
  bool can_start_as_it_is = false;
  /// Why the backup store has no snapshot that `latest` can mean, or "".
  std::string of_store = {};
  /// Whether the snapshots' names leave open which one that is.
  bool must_open_a_snapshot = false;
};

/// `findings`, each with its command only if that can work now. For a cluster that is named by its endpoints, the
/// commands name it too.
Findings with_working_commands(Findings findings, const cluster::Survey& survey, const Obstacles& obstacles,
                               const ClusterTarget& target);
/// Whether the finding's command removes a member, sets data aside or begins a new history.
bool advises_to_destroy(const Finding& finding);

}  // namespace etcdboot::phases
