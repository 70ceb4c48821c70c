#pragma once

#include <string>

/// Shell completion scripts, generated from the command tree.
namespace etcdboot::cmd {

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();

}  // namespace etcdboot::cmd
