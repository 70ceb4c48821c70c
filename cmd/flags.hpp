#pragma once

#include <string>
#include <vector>

#include "lib/text/strings.hpp"

namespace etcdboot::cmd {

struct Flag {
  /// Without dashes.
  std::string name;
  /// What its value is called; empty for a switch.
  std::string value;
  /// The usual help; `meaning_of` may give a command a different one.
  std::string help;
  /// Its one-letter form, or "".
  std::string letter = {};

  /// Such as "-o, --output FORMAT".
  std::string synopsis() const;
};

const std::vector<Flag>& all_flags();
/// The flag that a word such as `--config` or `-o` names, or null.
const Flag* find_flag(const std::string& dashed);

}  // namespace etcdboot::cmd
