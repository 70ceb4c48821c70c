#pragma once

#include "lib/diag/finding.hpp"
#include "lib/node/upkeep.hpp"

/// A task that fails stays failed until it succeeds, and is tried again ever more slowly.
namespace etcdboot::phases {

/// The error as a pass reports it: the subject of each finding is the task.
Findings failures_of(const std::string& task, const Error& error);

/// What to remember of a failure. A refusal has cost nothing, so it does not count as a try.
node::FailingTask failing_after(const node::FailingTask& before, const std::string& task, const Error& error,
                                std::time_t now);

/// Whether the task is to be left out now: from its second try on for 10 s, and then twice as long each time, up to an
/// hour.
bool is_resting(const node::FailingTask& failing, std::time_t now);

/// For a pass that has left the task out.
Finding still_failing(const node::FailingTask& failing, std::time_t now);

}  // namespace etcdboot::phases
