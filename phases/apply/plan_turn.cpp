#include "phases/apply/plan.hpp"
#include "phases/rollout/check.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using AttemptKind = cluster::Attempt::Kind;

// Why this node's restart has to wait for another voter, or "". A member that others refuse to restart beside goes
// first.
std::string wait_for_voter(const cluster::MemberHealth& other, const cluster::MemberHealth& own,
                           const SharedView& shared, bool is_blamed) {
  const auto name = other.member.label();
  const auto* report = shared.report_of(other.member.id);
  // The report may have been deleted to hide a failure.
  if (report == nullptr) return name + " has no report with a valid signature";
  const auto attempt = attempt_of(report, shared);
  if (attempt == AttemptKind::failed) return "it has failed on " + name;
  if (attempt == AttemptKind::running) return name + " is trying it";
  if (refuses_because_of(report, shared, own.member)) return "";
  // Two nodes that both refuse the upload must not wait for each other.
  if (attempt == AttemptKind::refused && attempt_of(shared.report_of(own.member.id), shared) != AttemptKind::refused)
    return name + " refuses it";
  const bool is_through =
      rollout_due(*report, shared).empty() && trust_state(report, shared.trust) != TrustState::behind;
  return own.is_leader() && !is_blamed && !is_through ? "the leader goes last, and " + name + " does not have it yet"
                                                      : "";
}

// Why the member may not restart now, or "".
std::string wait_for_cluster(const ChangeView& view, const SharedView& shared) {
  const auto& survey = view.survey;
  const auto* own = view.own();
  if (own == nullptr || !own->is_voter()) return "this node's member is no voter";
  if (survey.healthy_voters() < survey.voters()) return "not every voter is healthy: " + survey.faults();
  if (!survey.alarms.empty()) return "an alarm is raised";
  if (!view.node.installed) return "this node's member has been taken away by hand";
  const bool is_blamed = std::ranges::any_of(survey.members, [&](const cluster::MemberHealth& other) {
    return &other != own && refuses_because_of(shared.report_of(other.member.id), shared, own->member);
  });
  for (const auto& other : survey.members) {
    if (&other == own || !other.is_voter()) continue;
    if (auto reason = wait_for_voter(other, *own, shared, is_blamed); !reason.empty()) return reason;
  }
  return "";
}

}  // namespace

Findings check_turn(const ChangePlan& plan, const SharedView& shared, const std::string& upload) {
  const auto& view = plan.view;
  const auto wait = [&](const std::string& reason) {
    return Findings{{ProblemId::not_its_turn, plan.old().name(), reason}};
  };
  if (view.is_alone) return wait("no quorum answers");
  if (view.upload != upload || shared.upload.id() != upload) return wait("a newer config was just uploaded");
  if (view.trust.order != shared.trust.order) return wait("the record of trust has just changed");
  if (view.node.journal) return wait("this node has unfinished work");
  if (view.node.is_edited())
    return wait("the " + plan.old().definition() + " was changed by hand; `etcdboot apply` overwrites it");
  if (!plan.changes_member()) return {};

  if (view.survey.voters() < 3)
    return {{ProblemId::needs_outage, plan.old().name(),
             "with one or two voters a restart is an outage, which no timer causes"}};
  const auto reason = wait_for_cluster(view, shared);
  return reason.empty() ? Findings() : wait(reason);
}

}  // namespace etcdboot::phases
