#pragma once

#include <string>
#include <vector>

namespace etcdboot {

enum class Severity {
  warning,  ///< Stops nothing.
  check,    ///< Stops the command, unless `--ignore-preflight-errors` names its id.
  guard,    ///< Stops the command whatever is ignored, since it guards the data.
};

/// What a check has found.
struct Finding {
  /// As docs/refusals.md lists it.
  std::string id;
  Severity severity = Severity::check;
  /// The member, path, port or name that it is about.
  std::string subject;
  std::string message;
  std::string fix = {};
  /// A line for this node's shell that repairs it, where that is known to the letter.
  std::string command = {};

  bool operator==(const Finding&) const = default;
};
using Findings = std::vector<Finding>;

}  // namespace etcdboot
