#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/diag/shell_command.hpp"

namespace etcdboot {

/// What a check has found.
struct Finding {
  Finding() = default;
  /// With the severity that the table gives its id.
  Finding(ProblemId id, std::string subject, std::string message, std::string fix = {}, ShellCommand command = {})
      : Finding(id, severity_of(id), std::move(subject), std::move(message), std::move(fix), std::move(command)) {}
  /// For a finding that is more or less severe here than its id usually is.
  Finding(ProblemId id, Severity severity, std::string subject, std::string message, std::string fix = {},
          ShellCommand command = {})
      : id(id),
        severity(severity),
        subject(std::move(subject)),
        message(std::move(message)),
        fix(std::move(fix)),
        command(std::move(command)) {}

  ProblemId id = ProblemId::none;
  /// What follows the id's name for ids whose ending varies, such as the 2379 of `Port-2379`.
  std::string id_suffix;
  Severity severity = Severity::check;
  /// The member, path, port or name that the finding is about.
  std::string subject;
  std::string message;
  std::string fix;
  /// What to run on this node to repair the problem. It is empty unless the exact command is known.
  ShellCommand command;

  std::string id_name() const { return name_of(id) + id_suffix; }
  Problem as_problem() const { return {{}, message, fix, id, id_suffix, "", subject}; }
  bool operator==(const Finding&) const = default;
};
using Findings = std::vector<Finding>;

}  // namespace etcdboot
