#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/diag/error.hpp"

namespace etcdboot {

/// What a check has found.
struct Finding {
  Finding() = default;
  /// With the severity that the table gives its id.
  Finding(ProblemId id, std::string subject, std::string message, std::string fix = {}, std::string command = {})
      : Finding(id, severity_of(id), std::move(subject), std::move(message), std::move(fix), std::move(command)) {}
  /// For a finding that is more or less grave here than its id usually is.
  Finding(ProblemId id, Severity severity, std::string subject, std::string message, std::string fix = {},
          std::string command = {})
      : id(id),
        severity(severity),
        subject(std::move(subject)),
        message(std::move(message)),
        fix(std::move(fix)),
        command(std::move(command)) {}

  ProblemId id = ProblemId::none;
  /// What follows the id's name where that has a varying end, as the 2379 of `Port-2379`.
  std::string id_suffix;
  Severity severity = Severity::check;
  /// The member, path, port or name that it is about.
  std::string subject;
  std::string message;
  std::string fix;
  /// A line for this node's shell that repairs it, where that is known to the letter.
  std::string command;

  std::string id_name() const { return name_of(id) + id_suffix; }
  Problem as_problem() const { return {{}, message, fix, id, id_suffix}; }
  bool operator==(const Finding&) const = default;
};
using Findings = std::vector<Finding>;

}  // namespace etcdboot
