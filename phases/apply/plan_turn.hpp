#pragma once

#include "phases/apply/plan.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// Whether a timer may carry the plan out now, for the upload with this id. docs/unattended.md has the rules.
Findings check_turn(const ChangePlan& plan, const SharedView& shared, const std::string& upload);

}  // namespace etcdboot::phases
