#pragma once

#include "lib/host/system.hpp"

/// The real `System`'s calls on processes.
namespace etcdboot::host {

std::optional<Finished> run_program(const Strings& command, const Strings& variables);
std::unique_ptr<Child> start_program(const Strings& command, const Strings& variables, Input input);
std::string find_program(const std::string& name);
std::vector<Process> find_processes(const std::function<bool(const std::string&)>& is_wanted);
bool started_after(int process, const std::string& path);

}  // namespace etcdboot::host
