#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/diag/finding.hpp"
#include "lib/doc/value.hpp"

namespace etcdboot::cmd {

/// What `-o yaml` prints.
enum class YamlForm {
  /// The data with the steps of the run, as in JSON.
  report,
  /// The data alone, because that is a file's content.
  document,
  /// The text as it is, such as a starter file with its comments.
  text,
};

/// A command's report, ready to be printed in any format.
struct Output {
  /// For a person. If it is unset, they get `data` as YAML, which is slow to write and so is left until it is needed.
  std::optional<std::string> text = "";
  /// For `-o json` and `-o yaml`.
  doc::Value data = doc::Value::map();
  YamlForm yaml_form = YamlForm::report;
  /// With a status other than ok: what the report shows to be wrong.
  Exit status = Exit::ok;
  std::vector<Problem> errors = {};
};

/// The content of a YAML file, which is also what a person is shown.
inline Output yaml_document(doc::Value content) {
  return {.text = std::nullopt, .data = std::move(content), .yaml_form = YamlForm::document};
}

/// `output` with exit status 1 if there are any `problems`.
inline Output failing_on(const Findings& problems, Output output) {
  for (const auto& each : problems) output.errors.push_back(each.as_problem());
  output.status = problems.empty() ? Exit::ok : Exit::failed;
  return output;
}

}  // namespace etcdboot::cmd
