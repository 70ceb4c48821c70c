#pragma once

#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

/// Gives this process the variables in the timer's file, over those that it has. So a pass is the same from the timer,
/// from cron and from a shell.
void take_variables(const Checker& checker);

}  // namespace etcdboot::phases
