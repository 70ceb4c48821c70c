#pragma once

#include "lib/diag/finding.hpp"
#include "phases/views/shared.hpp"

/// How a stored config, and a restart for the record of trust, travel over the members, with nobody logged in.
/// docs/unattended.md has the rules.
namespace etcdboot::phases {

enum class ConfigState { current, overridden, behind, failed, edited, overwritten, unknown };
inline constexpr std::array config_states{"current", "overridden",  "behind", "failed",
                                          "edited",  "overwritten", "unknown"};
inline const char* name_of(ConfigState state) { return config_states.at(static_cast<std::size_t>(state)); }

/// The id of what the member with this report has yet to apply: the stored config, or else the record of trust, or
/// else our flags after kubeadm; or "".
std::string rollout_due(const cluster::Report& report, const SharedView& shared);
/// `report` may be null.
ConfigState config_state(const cluster::Report* report, const SharedView& shared);
Finding describe_overwritten(const std::string& name);

/// Says why each member lacks the stored config, and what to do. It is only a warning if a timer will repair the
/// member.
Findings check_config_states(const cluster::Survey& survey, const SharedView& shared);
/// Tells which of the `uploaded` values each member's own layer overrides, as warnings.
Findings describe_overrides(const cluster::Survey& survey, const SharedView& shared,
                            const layers::NamedValues& uploaded);
/// Checks that each uploaded value runs on some member.
Findings check_each_value_runs(const cluster::Survey& survey, const SharedView& shared);
/// Checks that the stored config is no older than one that this node has seen. Any client can put an old config back,
/// signature and all.
Findings check_not_replayed(const cluster::Upload& upload, const node::Upkeep& upkeep);

/// How a member's last try at what it has yet to apply has ended. `report` may be null.
cluster::Attempt::Kind attempt_of(const cluster::Report* report, const SharedView& shared);
/// Whether the node with this report refuses what it has yet to apply because of `member`. `report` may be null.
bool refuses_because_of(const cluster::Report* report, const SharedView& shared, const etcd::Member& member);
/// What a timer's apply tells the other nodes after this error. The attempt has no kind if apply only has to wait.
cluster::Attempt attempt_after(const Error& error, const std::string& upload);

}  // namespace etcdboot::phases
