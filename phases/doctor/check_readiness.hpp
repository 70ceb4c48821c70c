#pragma once

#include "lib/cluster/issued.hpp"
#include "phases/views/shared.hpp"

/// The hints of `doctor`: what a cluster that works lacks for the day on which something fails.
namespace etcdboot::phases {

/// How `maintain` comes to run on this node.
enum class Passes { by_timer_or_cron, timer_is_off, timer_is_masked, no_systemd };

struct UpkeepView {
  Passes passes = Passes::by_timer_or_cron;
  /// For a host without systemd.
  std::string cron_advice = {};
  bool has_api_server_compacted = false;
};

/// From the member list alone. `own` is this node's member, if it has one.
Findings hint_at_members(const cluster::Survey& survey, const std::optional<member::Spec>& own);
Findings hint_at_backups(const SharedView& shared);
Findings hint_at_upkeep(const member::Spec& own, const UpkeepView& upkeep);
Findings hint_at_former_members(const cluster::Survey& survey, const SharedView& shared, const NodeView& node,
                                const cluster::IssuedList& issued);

}  // namespace etcdboot::phases
