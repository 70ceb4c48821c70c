#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/diag/finding.hpp"
#include "lib/doc/value.hpp"
#include "phases/engine/controls.hpp"

namespace etcdboot::cmd {

/// A command's report, ready to be printed in any format.
struct Output {
  doc::Value data = doc::Value::map();
  /// For a command that can change something.
  std::optional<phases::Outcome> outcome = {};
  /// Whether `data` is a file's content, to which YAML must add nothing.
  bool is_document = false;
  /// With a status other than ok: what the report shows to be wrong.
  Exit status = Exit::ok;
  std::vector<Problem> errors = {};
};

/// `output` with exit status 1 if there are any `problems`.
inline Output failing_on(const Findings& problems, Output output) {
  for (const auto& each : problems) output.errors.push_back(each.as_problem());
  output.status = problems.empty() ? Exit::ok : Exit::failed;
  return output;
}

/// A report as text.
using Printer = std::string (*)(const doc::Value&);

}  // namespace etcdboot::cmd
