#pragma once

#include "lib/diag/finding.hpp"
#include "phases/views/shared.hpp"

/// How a stored config, and a restart for the record of trust, travel over the members, with nobody logged in.
/// docs/unattended.md has the rules.
namespace etcdboot::phases {

enum class ConfigState { current, behind, failed, edited, overwritten, unknown };
inline constexpr std::array config_states{"current", "behind", "failed", "edited", "overwritten", "unknown"};
inline const char* name_of(ConfigState state) { return config_states.at(static_cast<std::size_t>(state)); }

/// The id of what the member with this report has yet to apply: the stored config, or else the record of trust, or
/// else our flags after kubeadm; or "".
std::string rollout_due(const cluster::Report& report, const SharedView& shared);
/// `report` may be null.
ConfigState config_state(const cluster::Report* report, const SharedView& shared);
Finding describe_overwritten(const std::string& name);

/// Says why each member is not `current`, and what to do. It is only a warning if a timer will repair the member.
Findings check_config_states(const cluster::Survey& survey, const SharedView& shared);
/// Checks that the stored config is no older than one that this node has seen. Any client can put an old config back,
/// signature and all.
Findings check_not_replayed(const cluster::Upload& upload, const node::Upkeep& upkeep);

/// How a member's last try at what it has yet to apply has ended. `report` may be null.
cluster::Attempt::Kind attempt_of(const cluster::Report* report, const SharedView& shared);
/// What a timer's apply tells the other nodes after this error. The attempt has no kind if apply only has to wait.
cluster::Attempt attempt_after(const Error& error, const std::string& upload);

}  // namespace etcdboot::phases
