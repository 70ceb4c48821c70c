#include "phases/rollout/check.hpp"

#include "phases/checks/cluster.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using AttemptKind = cluster::Attempt::Kind;

bool has_config(const cluster::Report& report, const SharedView& shared) {
  return shared.upload.yaml.empty() || report.config == shared.digest;
}

AttemptKind attempt_of(const cluster::Report* report, const SharedView& shared) {
  const auto rollout = report != nullptr ? rollout_due(*report, shared) : "";
  return rollout.empty() ? AttemptKind::none : report->attempt_at(rollout).kind;
}

Finding describe_config_state(const std::string& name, const cluster::Report* report, const SharedView& shared) {
  const auto state = config_state(report, shared);
  if (state == ConfigState::unknown) {
    return {ProblemId::config_unknown, name, name + " has no report with a valid signature",
            "run `etcdboot maintain` there, or `etcdboot timer enable`"};
  }
  if (state == ConfigState::edited) {
    return {ProblemId::config_edited, name,
            "the member's definition on " + name + " was changed by hand, and no timer overwrites that",
            "run `etcdboot apply` there, with the edit as an --etcd-arg or a patch if it is to stay"};
  }
  const auto attempt = report->attempt_at(shared.upload.id());
  if (attempt.kind == AttemptKind::failed) {
    return {ProblemId::config_failed, name,
            "the stored config failed on " + name + ", and no timer tries it again: " + attempt.cause,
            "correct it with `etcdboot config upload`; or repair that node, and run `etcdboot apply` there"};
  }
  if (attempt.kind == AttemptKind::refused) {
    return {ProblemId::config_failed, name, name + " refuses the stored config: " + attempt.cause,
            "repair that node, whose timer then tries again; or correct the config with `etcdboot config upload`"};
  }
  if (attempt.kind == AttemptKind::needs_outage)
    return {ProblemId::needs_outage, name, name + " lacks the stored config: " + attempt.cause,
            "run `etcdboot apply` there"};
  return {ProblemId::config_behind, name, name + " does not have the stored config yet",
          "run `etcdboot apply` there, unless it has a timer with --apply"};
}

// Why this node's restart has to wait for another voter, or "".
std::string wait_for_voter(const cluster::MemberHealth& other, const cluster::MemberHealth& own,
                           const SharedView& shared) {
  const auto name = other.member.label();
  const auto* report = shared.report_of(other.member.id);
  // It may have been deleted to hide a failure.
  if (report == nullptr) return name + " has no report with a valid signature";
  const auto attempt = attempt_of(report, shared);
  if (attempt == AttemptKind::failed) return "it has failed on " + name;
  if (attempt == AttemptKind::running) return name + " is trying it";
  // Two that refuse at once must not wait for each other.
  if (attempt == AttemptKind::refused && attempt_of(shared.report_of(own.member.id), shared) != AttemptKind::refused)
    return name + " refuses it";
  const bool is_through =
      rollout_due(*report, shared).empty() && trust_state(report, shared.trust) != TrustState::behind;
  return own.is_leader() && !is_through ? "the leader goes last, and " + name + " does not have it yet" : "";
}

// Why the member may not restart now, or "".
std::string wait_for_cluster(const ChangeView& view, const SharedView& shared) {
  const auto& survey = view.survey;
  const auto* own = view.own();
  if (own == nullptr || !own->is_voter()) return "this node's member is no voter";
  if (survey.healthy_voters() < survey.voters()) return "not every voter is healthy: " + survey.faults();
  if (!survey.alarms.empty()) return "an alarm is raised";
  if (!view.node.installed) return "this node's member has been taken away by hand";
  for (const auto& other : survey.members) {
    if (&other == own || !other.is_voter()) continue;
    if (auto reason = wait_for_voter(other, *own, shared); !reason.empty()) return reason;
  }
  return "";
}

}  // namespace

std::string rollout_due(const cluster::Report& report, const SharedView& shared) {
  if (!has_config(report, shared)) return shared.upload.id();
  return trust_state(&report, shared.trust) == TrustState::needs_restart ? shared.trust.id() : "";
}

ConfigState config_state(const cluster::Report* report, const SharedView& shared) {
  if (report == nullptr) return ConfigState::unknown;
  const auto attempt = has_config(*report, shared) ? AttemptKind::none : attempt_of(report, shared);
  if (attempt == AttemptKind::failed || attempt == AttemptKind::refused) return ConfigState::failed;
  return report->is_edited             ? ConfigState::edited
         : has_config(*report, shared) ? ConfigState::current
                                       : ConfigState::behind;
}

Findings check_config_states(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (config_state(report, shared) != ConfigState::current)
      findings.push_back(describe_config_state(health.member.label(), report, shared));
  }
  return findings;
}

Findings check_not_replayed(const cluster::Upload& upload, const node::Upkeep& upkeep) {
  if (upload.order >= upkeep.newest_upload) return {};
  return {{ProblemId::config_replayed, cluster::config_key,
           std::string("the stored config ") +
               (upload.yaml.empty() ? "has been deleted"
                                    : "is older than one that this node has seen, or is from an older etcdboot") +
               ", so no timer acts on it",
           "find out who wrote it; then run `etcdboot config upload --replace --config FILE`"}};
}

Findings check_turn(const ChangePlan& plan, const SharedView& shared, const std::string& upload) {
  const auto& view = plan.view;
  const auto wait = [&](const std::string& reason) {
    return Findings{{ProblemId::not_its_turn, plan.old().name(), reason}};
  };
  if (view.is_alone) return wait("no quorum answers");
  if (view.upload != upload || shared.upload.id() != upload) return wait("another has just been uploaded");
  if (view.trust.order != shared.trust.order) return wait("the record of trust has just changed");
  if (view.node.journal) return wait("this node has unfinished work");
  if (is_edited(view.node))
    return wait("the " + plan.old().definition() + " was changed by hand; `etcdboot apply` overwrites it");
  if (!plan.restarts && !plan.moves) return {};

  if (view.survey.voters() < 3)
    return {{ProblemId::needs_outage, plan.old().name(),
             "with one or two voters a restart is an outage, which no timer causes"}};
  const auto reason = wait_for_cluster(view, shared);
  return reason.empty() ? Findings() : wait(reason);
}

cluster::Attempt attempt_after(const Error& error, const std::string& upload) {
  static const std::vector passing{ProblemId::not_its_turn,     ProblemId::breaks_quorum,   ProblemId::node_busy,
                                   ProblemId::lock_timeout,     ProblemId::lock_lost,       ProblemId::no_quorum,
                                   ProblemId::quorum_unknown,   ProblemId::alarm,           ProblemId::etcd_no_leader,
                                   ProblemId::etcd_unreachable, ProblemId::outcome_unknown, ProblemId::interrupted};
  const auto& first = error.problems().front();
  if (contains(passing, first.id)) return {};
  return {first.id == ProblemId::needs_outage ? AttemptKind::needs_outage : AttemptKind::refused, upload, first.str()};
}

}  // namespace etcdboot::phases
