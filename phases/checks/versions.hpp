#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"

/// Which release of etcd may run where, and what each release cannot be asked to do. docs/upgrade.md has the rules.
/// A survey must have been through `with_versions` wherever a cluster version or a downgrade matters.
namespace etcdboot::phases {

/// A member's change to another release.
struct VersionStep {
  etcd::Id member = 0;
  /// What it runs, or last ran.
  flags::Release running = {};
  etcd::DataVersions data = {};
  flags::Version wanted = {};
};
struct StepVerdict {
  Findings findings = {};
  /// Whether the member may take the step only once etcd's downgrade has lowered every member's versions.
  bool needs_downgrade = false;
};
StepVerdict judge_step(const cluster::Survey& survey, const VersionStep& step);
/// For a member that is down, and keeps its release: that is not older than its data.
Findings check_runs_data(const flags::Release& release, const etcd::DataVersions& data);
/// Whether the step may end an upgrade, after which the old release refuses the data.
bool may_end_upgrade(const cluster::Survey& survey, const VersionStep& step);
/// Checks a new member of this release. `replaced` is the member that it takes the place of, or 0.
Findings check_newcomer(const cluster::Survey& survey, const flags::Version& wanted, etcd::Id replaced,
                        const std::string& fix);

/// The members that are not known to have their data at `target` or below.
Strings members_above(const cluster::Survey& survey, const flags::Version& target);
/// Whether the cluster version, if it is at `target`, stays there: a downgrade or some member holds it.
bool is_held_at(const cluster::Survey& survey, const flags::Version& target);
bool can_enable_downgrade(const cluster::Survey& survey, const flags::Version& target);
/// Tells of an enabled downgrade. It is a fault on etcd 3.5, and else a warning.
Findings describe_downgrade(const cluster::Survey& survey);
/// No member can join while a downgrade is enabled.
Findings check_no_downgrade(const cluster::Survey& survey);
constexpr const char* cancelling_downgrade = "cancel etcd's downgrade";

/// Whether a release starts on data whose cluster version is `written_by`.
bool can_run_data(const flags::Release& release, const flags::Release& written_by);
/// As `can_run_data`, for `up`, which begins no upgrade: that takes the checks and the snapshot of `apply`.
bool can_resume_data(const flags::Release& release, const flags::Release& written_by, const cluster::Survey& survey);

/// The release has learners, which a live change needs.
Findings check_live_changes(const flags::Release& version);
/// If this member is a learner, it stays one in the member list when its peer URL changes.
Findings check_can_move(const cluster::Survey& survey, etcd::Id member);
/// The member's release is not known to lose data.
Findings check_known_faults(const cluster::MemberHealth& health);
/// True also for a release that is not known.
bool refuses_negative_serials(const flags::Release& release);

}  // namespace etcdboot::phases
