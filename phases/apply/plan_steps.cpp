#include "phases/apply/plan.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/room.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/checks/versions.hpp"

namespace etcdboot::phases {
namespace {

void add_change_of_member(ChangePlan& plan) {
  const auto& survey = plan.view.survey;
  const auto name = plan.old().name();
  const auto add = [&](std::string step) { plan.add(ApplyAction::change_member, std::move(step)); };
  if (plan.lowers_to) add("have etcd's downgrade lower every member's versions to " + plan.lowers_to->series());
  if (plan.cancels_downgrade) add(cancelling_downgrade);
  if (plan.restarts && survey.is_confirmed() && hands_over_leadership(survey, plan.member_id())) add(moving_leadership);
  if (plan.moves) add("set the peer URL of " + name + " to " + net::comma_list(plan.rendered.member().peer_urls()));
  if (!plan.restarts) return;
  Strings changed;
  for (const auto& difference : plan.differences) changed.push_back(difference.name);
  add((plan.is_down() ? "start " : "restart ") + name +
      (changed.empty() ? "" : " with a new " + text::join(changed, ", ")) +
      (plan.restart_due == node::RestartDue::none ? "" : ", for the record of trust"));
}

}  // namespace

void add_apply_steps(ChangePlan& plan) {
  const auto& node = plan.view.node;
  if (plan.changes_member() && plan.old().image() != plan.rendered.member().image()) {
    if (plan.view.survey.is_confirmed()) {
      plan.add(ApplyAction::save_snapshot, std::string("save a snapshot in ") + node::backups_dir);
    } else {
      plan.findings.push_back({ProblemId::no_snapshot, Severity::warning, plan.old().name(),
                               std::string("no snapshot can be taken before the ") + plan.old().terms().source +
                                   " changes, as the cluster does not answer"});
    }
  }
  if (plan.certificates.differ_from(node.certificates)) {
    // When the member changes, its operation writes the certificates, so that a rollback puts the old ones back.
    const auto action = plan.changes_member() ? ApplyAction::change_member : ApplyAction::write_certificates;
    plan.add(action, "write new certificates");
    for (auto& effect : side_effects_of_writing(node, plan.certificates.bundle)) plan.add(action, std::move(effect));
  }
  if (plan.changes_member()) return add_change_of_member(plan);
  if (plan.next.layer != plan.view.saved_layer) plan.add(ApplyAction::remember_config, "remember this node's config");
  if (plan.view.is_timed) plan.add(ApplyAction::remember_config, "note that the member has the stored config");
  for (const auto& place : plan.former_places)
    plan.add(ApplyAction::close_former_places, "keep etcd from starting in " + place);
}

NodeView node_after(const ChangePlan& plan) {
  auto node = plan.view.node;
  if (plan.certificates.differ_from(node.certificates)) node = with_certificates(node, plan.certificates.bundle);
  node.state = plan.next;
  if (plan.restarts) {
    node.member = node.installed = plan.rendered.member();
    node.restart_due = node::RestartDue::none;
  }
  node.state.member = node.require_member().text();
  return node;
}

Findings check_room(const ChangePlan& plan, const RoomView& room) {
  const auto& next = plan.rendered.member();
  const auto* own = plan.view.own();
  const auto database_bytes = own != nullptr && own->status ? own->status->database_size : room.database_bytes;
  auto findings = check_quota(next, database_bytes);
  // A member that is full already must still be able to start, and to change in other ways.
  if (!findings.empty() && quota_of(plan.old()) == quota_of(next)) findings.front().severity = Severity::warning;
  if (plan.old().image() != next.image() && plan.view.survey.is_confirmed()) {
    // Any member may serve the snapshot.
    append(findings,
           check_snapshot_room(std::max(database_bytes, database_to_copy(plan.view.survey)), room.free_for_backups));
  }
  return findings;
}

}  // namespace etcdboot::phases
