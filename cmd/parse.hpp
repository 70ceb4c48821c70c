#pragma once

#include "cmd/tree.hpp"

namespace etcdboot::cmd {

struct Parsed {
  const Command* command = nullptr;
  /// Such as "etcdboot member list".
  std::string path;
  bool wants_help = false;
  phases::Options options;
};

/// Throws an invalid-usage Error. It never quotes a flag's value, which may be a secret.
Parsed parse(const Strings& arguments);

}  // namespace etcdboot::cmd
