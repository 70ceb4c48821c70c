#pragma once

#include "lib/host/system.hpp"

/// The real `System`'s calls on processes.
namespace etcdboot::host {

std::optional<Finished> run_program(const Strings& command, const Strings& variables);
bool started_after(int process, const std::string& path);

}  // namespace etcdboot::host
