#pragma once

#include "phases/engine/controls.hpp"
#include "phases/views/leftovers.hpp"
#include "phases/views/shared.hpp"

/// What threatens a cluster although every member serves. `status`, `doctor` and the metrics all tell of it.
namespace etcdboot::phases {

/// The ids that the two checks below can find.
inline constexpr std::array standing_ids{
    ProblemId::still_accepted, ProblemId::no_key_holder, ProblemId::config_overwritten, ProblemId::binary_replaced,
    ProblemId::open_key,       ProblemId::clock,         ProblemId::downgrade,          ProblemId::unguarded};

/// By the members' reports, among which this node's should be fresh; and by a survey with its versions.
Findings check_standing_of_cluster(const cluster::Survey& survey, const SharedView& shared);
Findings check_standing_of_node(const NodeView& node);

Findings describe_data_aside(const std::vector<Leftover>& aside);
Findings describe_failing_tasks(const node::Upkeep& upkeep);

/// `findings`, of which the standing faults that the user has named are only warnings.
Findings with_ignored(Findings findings, const Controls& controls);

}  // namespace etcdboot::phases
