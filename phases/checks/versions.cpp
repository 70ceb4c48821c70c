#include "phases/checks/versions.hpp"

#include <fmt/core.h>

#include <array>

namespace etcdboot::phases {
namespace {

using cluster::MemberHealth;
using flags::Version;

/// The first minor whose downgrade works. On 3.5 the call takes effect, and leads nowhere.
constexpr int first_to_downgrade = 6;
constexpr const char* cancel_command = "etcdboot rollout cancel-downgrade";

/// The patch level from which a minor may be left for the next, and the level that etcd's guide asks for.
struct UpgradeGate {
  Version needed;
  Version advised;
};

// Earlier releases of 3.5 leave stale members in the store that 3.6 reads.
constexpr std::array upgrade_gates{UpgradeGate{{5, 26}, {5, 32}}, UpgradeGate{{6, 11}, {6, 11}}};

struct KnownFault {
  flags::Version from;
  flags::Version fixed;
  Severity severity;
  const char* what;
};

// From etcd's change logs. It recommends nothing before 3.4.22 and 3.5.6 for production.
constexpr std::array known_faults{
    KnownFault{
        {5, 0}, {5, 3}, Severity::guard, "a member that is killed under load may silently lack committed writes"},
    KnownFault{
        {5, 3}, {5, 5}, Severity::warning, "an only voter that crashes may lose a write that it has acknowledged"},
    KnownFault{{5, 5},
               {5, 6},
               Severity::warning,
               "a crash while it is defragmented may leave it with other revisions than the rest"},
    KnownFault{
        {0, 0}, {4, 21}, Severity::warning, "an only voter that crashes may lose a write that it has acknowledged"},
};

// Whether the release has a change that came with `older` in its minor, and with `newer` for good.
bool has_change(const Version& release, const Version& older, const Version& newer) {
  return release >= newer || (release.minor == older.minor && release >= older);
}

Finding skew(const Version& wanted, std::string message, std::string fix) {
  return {ProblemId::version_skew, wanted.str(), std::move(message), std::move(fix)};
}

// A learner that does not answer holds the cluster version back, as a voter does.
const MemberHealth* first_silent(const cluster::Survey& survey, etcd::Id except = 0) {
  return first_where(survey.members,
                     [&](const MemberHealth& each) { return !each.status && each.member.id != except; });
}

// For a release that is no older than `oldest`, the oldest that a member runs.
Findings check_going_up(const cluster::Survey& survey, const Version& oldest, const Version& wanted, etcd::Id member,
                        const std::string& fix) {
  if (wanted.minor > oldest.minor + 1) {
    return {skew(wanted,
                 fmt::format("etcd {} would skip a minor: a member runs {}, so 3.{} comes first", wanted.str(),
                             oldest.str(), oldest.minor + 1),
                 fix)};
  }
  const auto agreed = survey.cluster_version();
  if (agreed && wanted.minor > agreed->minor + 1) {
    return {skew(wanted,
                 fmt::format("etcd {} would skip a minor: whatever its members run, the cluster still works at {}",
                             wanted.str(), agreed->series()),
                 "run this again in some seconds, when the cluster has taken up its members' version")};
  }
  const auto* gate =
      first_where(upgrade_gates, [&](const auto& each) { return each.needed.minor + 1 == wanted.minor; });
  if (gate != nullptr && oldest < gate->needed) {
    return {skew(wanted,
                 fmt::format("etcd {} needs every member on {} or later first, and one runs {}", wanted.series(),
                             gate->needed.str(), oldest.str()),
                 fix)};
  }
  if (const auto* silent = first_silent(survey, member); silent != nullptr && wanted.minor != oldest.minor) {
    return {skew(wanted,
                 fmt::format("etcd {} is a new minor, and the version of {} is not known while it is down",
                             wanted.str(), silent->member.label()),
                 fix)};
  }
  if (gate == nullptr || oldest >= gate->advised) return {};
  return {{ProblemId::version_skew, Severity::warning, wanted.str(),
           fmt::format("etcd's guide asks for every member on {} or later before {}, and one runs {}",
                       gate->advised.str(), wanted.series(), oldest.str())}};
}

bool is_at(const etcd::DataVersions& data, const Version& target) {
  return data.cluster && std::max(data.cluster, data.storage).value_or(target).minor <= target.minor;
}

StepVerdict judge_going_back(const cluster::Survey& survey, const VersionStep& step, const Version& running) {
  const auto& wanted = step.wanted;
  const auto refuse = [&](const std::string& why, const std::string& fix) {
    return StepVerdict{{skew(
        wanted, fmt::format("this member runs etcd {}, and cannot go back to {}: {}", running.str(), wanted.str(), why),
        fix)}};
  };
  const auto* silent = first_silent(survey);
  const auto agreed = std::max(survey.cluster_version(), step.data.cluster);
  const bool is_ready = is_at(step.data, wanted) && agreed.value_or(wanted).minor <= wanted.minor;
  // Nobody can be waited for while a member is down, and only this member's own data decides whether it starts.
  if (is_ready && is_held_at(survey, wanted) && (silent != nullptr || members_above(survey, wanted).empty())) return {};
  if (!agreed) return refuse("it does not tell which version its data is at", "start it as it is, and then try again");
  if (running.minor < first_to_downgrade) {
    return refuse(fmt::format("every member has run {}, and etcd can lower a cluster's version only from 3.{} on",
                              running.series(), first_to_downgrade),
                  "upload the present release again; or restore the snapshot from before the upgrade, which loses the "
                  "writes since");
  }
  const auto* newer = first_where(survey.members, [&](const MemberHealth& each) {
    return each.version().value_or(wanted).minor > wanted.minor + 1;
  });
  if (running.minor > wanted.minor + 1 || newer != nullptr)
    return refuse("that would skip a minor", fmt::format("first take every member to 3.{}", wanted.minor + 1));
  if (silent != nullptr || !survey.is_confirmed()) {
    return refuse("etcd lowers the cluster's version only while every member is up" +
                      (silent != nullptr ? ", and " + silent->member.label() + " is not" : ""),
                  "bring each member back, or remove it; `etcdboot apply --local` starts one on the release it has");
  }
  return {.needs_downgrade = true};
}

}  // namespace

StepVerdict judge_step(const cluster::Survey& survey, const VersionStep& step) {
  const auto& [member, running, data, wanted] = step;
  if (running && running->minor == wanted.minor) return {};
  // A member that was put on too old a release has no other way out.
  if (running && running < wanted && data.cluster && data.cluster->minor == wanted.minor) return {};
  const auto reported = survey.version();
  const auto oldest = reported && running ? std::min(reported, running) : reported ? reported : running;
  if (!oldest) return {};
  if (const auto from = running.value_or(*oldest); wanted.minor < from.minor)
    return judge_going_back(survey, step, from);
  return {check_going_up(survey, *oldest, wanted, member,
                         "with every member up, bring them all to the last patch level of their minor, and then go one "
                         "minor at a time; until then, `etcdboot config upload` can name the present minor again")};
}

Findings check_runs_data(const flags::Release& release, const etcd::DataVersions& data) {
  if (!release || !data.cluster || is_at(data, *release)) return {};
  const auto needed = std::max(data.cluster, data.storage).value_or(*release).series();
  return {
      skew(*release,
           fmt::format("this member's data is at version {}, on which etcd {} does not start", needed, release->str()),
           "name a release of " + needed + " in the config")};
}

bool may_end_upgrade(const cluster::Survey& survey, const VersionStep& step) {
  if (!step.running || step.wanted.minor <= step.running->minor) return false;
  return std::ranges::none_of(survey.members, [&](const MemberHealth& other) {
    return other.member.id != step.member && other.version().value_or(step.wanted).minor < step.wanted.minor;
  });
}

Findings check_newcomer(const cluster::Survey& survey, const Version& wanted, etcd::Id replaced,
                        const std::string& fix) {
  const auto oldest = survey.version();
  if (!oldest) return {};
  if (wanted.minor >= oldest->minor) return check_going_up(survey, *oldest, wanted, replaced, fix);
  return {
      skew(wanted,
           fmt::format("etcd {} cannot join members of {}: that would go back a minor", wanted.str(), oldest->series()),
           fix)};
}

Strings members_above(const cluster::Survey& survey, const Version& target) {
  Strings names;
  for (const auto& health : survey.members) {
    if (!is_at(health.data, target)) names.push_back(health.member.label());
  }
  return names;
}

bool is_held_at(const cluster::Survey& survey, const Version& target) {
  return survey.is_downgrading || survey.members.empty() ||
         std::ranges::any_of(survey.members, [&](const MemberHealth& each) {
           return each.version().value_or(target).minor <= target.minor;
         });
}

bool can_enable_downgrade(const cluster::Survey& survey, const Version& target) {
  const auto is_one_above = [&](const flags::Release& version) {
    return version && version->minor == target.minor + 1;
  };
  return !survey.is_downgrading && target.minor + 1 >= first_to_downgrade &&
         std::ranges::all_of(survey.members, [&](const MemberHealth& each) {
           return is_one_above(each.version()) && is_one_above(each.data.cluster);
         });
}

Findings describe_downgrade(const cluster::Survey& survey) {
  if (!survey.is_downgrading) return {};
  if (const auto target = survey.downgrade_target()) {
    return {{ProblemId::downgrade, Severity::warning, "cluster",
             "a downgrade to etcd " + target->series() + " is enabled, and until it ends no member can join",
             fmt::format("it ends once every member runs {}; or run `{}`, after which the members can still go back",
                         target->series(), cancel_command),
             cancel_command}};
  }
  return {{ProblemId::downgrade, "cluster",
           "a downgrade is enabled, which etcd 3.5 cannot carry out; no member can join, and one that restarts may "
           "never start again",
           fmt::format("restart no member, and run `{}`", cancel_command), cancel_command}};
}

Findings check_no_downgrade(const cluster::Survey& survey) {
  auto findings = describe_downgrade(survey);
  for (auto& each : findings) {
    each.severity = Severity::guard;
    each.fix = "on a member: " + each.fix;
  }
  return findings;
}

bool can_run_data(const flags::Release& release, const flags::Release& written_by) {
  return release && (!written_by || release->minor == written_by->minor || release->minor == written_by->minor + 1);
}

bool can_resume_data(const flags::Release& release, const flags::Release& written_by, const cluster::Survey& survey) {
  if (!release || !written_by || release->minor == written_by->minor) return true;
  return can_run_data(release, written_by) && std::ranges::any_of(survey.members, [&](const MemberHealth& each) {
           return each.version().value_or(Version()).minor == release->minor;
         });
}

Findings check_live_changes(const flags::Release& version) {
  if (!version || version->minor > 3) return {};
  return {{ProblemId::no_learners, version->str(),
           "a member runs etcd " + version->str() + ", and a live change needs 3.4 or later, which has learners",
           "upgrade etcd first"}};
}

Findings check_can_move(const cluster::Survey& survey, etcd::Id member) {
  const auto* own = survey.find_told(member);
  const auto forgets_learners = [&](const MemberHealth& each) {
    return each.version() && !has_change(each.version().value_or(Version()), {5, 31}, {6, 12});
  };
  if (own == nullptr || own->is_voter() || std::ranges::none_of(survey.members, forgets_learners)) return {};
  const auto name = own->member.label();
  return {{ProblemId::learner_move, name,
           name + " is a learner, and with a new peer URL etcd before 3.5.31 and 3.6.12 would list it as a voter, "
                  "although it has no vote",
           "run `etcdboot reset`, and join again with the new URL"}};
}

Findings check_known_faults(const cluster::MemberHealth& health) {
  const auto version = health.version();
  const auto* fault =
      first_where(known_faults, [&](const KnownFault& each) { return version >= each.from && version < each.fixed; });
  if (fault == nullptr || !version) return {};
  const auto name = health.member.label();
  return {{ProblemId::known_fault, fault->severity, name,
           fmt::format("{} runs etcd {}, in which {}", name, version->str(), fault->what),
           fmt::format("upload a config with the last release of {}, and run `etcdboot apply` on each node",
                       fault->fixed.series())}};
}

bool refuses_negative_serials(const flags::Release& release) {
  // These were the first to ask for Go 1.23.
  return !release || has_change(*release, {4, 36}, {5, 19});
}

}  // namespace etcdboot::phases
