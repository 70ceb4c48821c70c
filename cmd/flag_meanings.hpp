#pragma once

#include <span>
#include <string>

#include "cmd/flags.hpp"

namespace etcdboot::cmd {

/// What a flag means to some commands, where that is not what it means to the rest.
struct OwnMeaning {
  const char* flag;
  /// Such as "join,snapshot restore". Each stands for its subcommands too.
  const char* commands;
  const char* help;
};

std::span<const OwnMeaning> own_meanings();
/// The flag's help for the command of this whole name, such as "etcdboot member list".
std::string meaning_of(const Flag& flag, const std::string& path);

}  // namespace etcdboot::cmd
