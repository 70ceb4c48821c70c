#pragma once

#include <string>

#include "cmd/tree.hpp"

namespace etcdboot::cmd {

/// `path` is the command's whole name.
std::string usage_line(const Command& command, const std::string& path);
std::string example_line(const Command& command, const std::string& path);
std::string help_text(const Command& command, const std::string& path);

}  // namespace etcdboot::cmd
