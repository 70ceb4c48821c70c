#pragma once

#include <string>

#include "lib/diag/finding.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::phases {

/// The part of every plan that the user sees before it is carried out.
struct Decision {
  Findings findings = {};
  /// Each step that matters, worded to follow "would".
  Strings actions = {};
  /// What the user must agree to, and a notice that goes before it; or "".
  std::string question = {};
  std::string notice = {};
};

}  // namespace etcdboot::phases
