#pragma once

#include <string>
#include <variant>
#include <vector>

#include "phases/options.hpp"

namespace etcdboot::cmd {

struct Flag {
  /// Without dashes.
  std::string name;
  /// What its value is called; empty for a switch.
  std::string value;
  std::string help;
  std::variant<std::string phases::Options::*, Strings phases::Options::*, bool phases::Options::*> target;
  /// Its one-letter form, or "".
  std::string letter = {};

  /// Such as "-o, --output FORMAT".
  std::string synopsis() const;
};

const std::vector<Flag>& all_flags();
/// The flag that a word such as `--config` or `-o` names, or null.
const Flag* find_flag(const std::string& dashed);

}  // namespace etcdboot::cmd
