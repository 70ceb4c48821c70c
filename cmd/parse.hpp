#pragma once

#include "cmd/tree.hpp"

namespace etcdboot::cmd {

struct Parsed {
  const Command* command = nullptr;
  /// Such as "etcdboot member list".
  std::string path;
  bool wants_help = false;
  Arguments arguments;
};

/// Throws an invalid-usage Error. It never quotes a flag's value, which may be a secret.
Parsed parse(const Strings& words);
/// The value of `-o`, even if the rest cannot be parsed.
std::string format_in(const Strings& words);

}  // namespace etcdboot::cmd
