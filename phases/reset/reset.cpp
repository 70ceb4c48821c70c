#include "phases/reset/reset.hpp"

#include "lib/cluster/alarms.hpp"
#include "phases/certs/revoke.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/layer.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/reset/operation.hpp"
#include "phases/steps/leadership.hpp"

namespace etcdboot::phases {
namespace {

constexpr const char* local_way_out = "if the cluster is gone, or this member is removed already, pass --local";

// Without a member, the config says where one's files would be.
render::Plan presumed_member(const World& world, const UserConfig& user) {
  auto inputs = user.inputs();
  inputs.may_be_elsewhere = true;
  return render::draft(inputs, world.facts());
}

// Once it is removed this member answers no more, and a rerun must still find the others.
void remember_the_others(Executor& executor, const cluster::Survey& survey, etcd::Id member, bool may_fail) {
  auto state = node::load_state_or_none(executor.world.files);
  note_membership(state, survey, member);
  try {
    if (survey.voters(member) > 0) executor.save_state(state);
  } catch (const Error& error) {
    if (!may_fail) throw;  // A purge may be how a full disk is freed.
    executor.world.events.warn(error.what());
  }
}

void leave_cluster(Executor& executor, const ResetRequest& request, const NodeView& node) {
  const auto& world = executor.world;
  executor.require_live();
  if (!node.member)
    throw Error(Exit::preflight, ProblemId::no_member,
                "this node has a member's data, but no manifest or unit to find its cluster by", local_way_out);
  std::optional<ClusterAccess> access;
  cluster::Survey survey;
  try {
    survey = survey_patiently(world, access.emplace(access_cluster(world, node, request.target.endpoints)),
                              executor.timeout());
    executor.require(check_changeable(survey));
    if (node.identity.cluster_id != 0 && survey.cluster_id != node.identity.cluster_id)
      throw Error(Exit::preflight, ProblemId::other_cluster, "the endpoints lead to another cluster than this member's",
                  "name a member of its own");
  } catch (const Error& error) {
    throw error.followed_by("this node cannot leave the cluster, so nothing was changed", local_way_out);
  }
  const auto* own = find_own(world, node, survey);
  if (own == nullptr) return world.events.step("this node is not in the member list");
  if (node.data.is_open.is_yes()) {
    executor.check([&] {
      auto findings = world.supervisor.check(*node.member, !executor.is_dry_run());
      std::erase_if(findings, supervisor::stops_only_a_start);
      return findings;
    });
  }
  remember_the_others(executor, survey, own->member.id, request.clearing.purges);
  take_member_out(executor, *access, own->member);
}

RemoveReport remove_and_revoke(Executor& executor, ClusterAccess& access, const RemoveRequest& request,
                               const cluster::Survey& survey) {
  const auto& typed = request.name_or_id;
  const auto is_meant = [&](const cluster::MemberHealth& health) { return answers_to(health.member, typed); };
  // A run that was cut short may have removed it.
  if (first_where(survey.members, is_meant) == nullptr) {
    const etcd::Member gone{0, typed};
    const auto revoked = revoke_former_member(executor, access, request.target, gone);
    return {revoked.outcome, gone, revoked.serials};
  }

  const auto member = find_member(survey, typed).member;
  prepare_revocation(executor, access, request.target, member);
  take_member_out(executor, access, member);
  try {
    const auto revoked = revoke_former_member(executor, access, request.target, member);
    return {revoked.outcome, member, revoked.serials};
  } catch (const Error& error) {
    throw error
        .followed_by(member.name + " is removed, and its certificates may not be revoked yet",
                     "run `etcdboot certs revoke " + text::shell_word(member.name) + "`")
        .as(Exit::failed);
  }
}

}  // namespace

RemoveReport remove_member(const World& world, const RemoveRequest& request) {
  Executor executor(world, request.controls,
                    {"member remove", Intent::Reach::cluster, OnUnfinished::try_then_continue});
  auto access = access_cluster(world, observe_node(world, request.target.cert_dir), request.target.endpoints);
  executor.require_live();
  const auto survey = survey_patiently(world, access, executor.timeout());
  executor.require(check_changeable(survey));
  // A removal by other means, or one that was cut short, leaves the member's alarm behind.
  const auto* left_over = first_where(survey.alarms, [&](const etcd::Alarm& alarm) {
    return is_stale(alarm, survey) && text::parse_unsigned(request.name_or_id, 16) == alarm.member_id;
  });
  if (left_over != nullptr) {
    executor.act("clear the alarm of that member, which is gone",
                 [&] { cluster::clear_stale_alarms(access.client, world.events, executor.timeout()); });
    return {executor.outcome(), etcd::Member{left_over->member_id}};
  }
  if (request.revokes) return remove_and_revoke(executor, access, request, survey);
  const auto member = find_member(survey, request.name_or_id).member;
  take_member_out(executor, access, member);
  if (!executor.is_dry_run()) {
    world.events.note(
        "this revokes nothing: that node's certificates read and write all of etcd until they expire, or until "
        "`etcdboot certs revoke` has revoked them. If it is still there, run `etcdboot reset --local` on it");
  }
  return {executor.outcome(), member};
}

ResetReport reset(const World& world, const ResetRequest& request) {
  // A file that cannot be read may be the one that asks for a dry run.
  const auto user = read_user_config(world, request.config);
  raise_file_problems(user, world.facts());
  Executor executor(
      world, user.applied_to(request.controls),
      {"reset", Intent::Reach::node, request.is_local ? OnUnfinished::discard : OnUnfinished::try_then_continue});
  const auto on_damage = request.is_local ? OnDamage::pass_over : OnDamage::fail;
  auto node = observe_node(world, request.target.cert_dir, on_damage);
  const auto member = node.member ? *node.member : presumed_member(world, user).member();
  if (!node.member) {
    node = observe_node(world, member.certificates_dir(), on_damage);
    node.data = observe_data(world, member);
  }
  for (const auto& damage : node.damage) world.events.warn(damage + "; going on without it");
  const auto* earlier = node.unfinished<node::LeaveRecord>();
  const bool has_left = earlier != nullptr && earlier->has_left;
  const bool was_joining = node.unfinished<node::JoinRecord>() != nullptr;
  const bool leaves = !request.is_local && !has_left && (may_be_listed(node) || was_joining);

  const auto decision =
      decide_clearing(node, node.data, request.clearing, !request.is_local, world.files.write_fault(node::state_dir));
  // A dry run names the steps in their order.
  if (leaves && executor.is_dry_run()) leave_cluster(executor, request, node);
  if (!executor.approve(decision)) return {executor.outcome()};
  if (leaves) leave_cluster(executor, request, node);
  const bool has_work = !decision.actions.empty() || node.member || node.journal || !node.damage.empty() ||
                        request.clearing.purges || node.state.member_id != 0;
  if (!has_work) return {executor.outcome()};
  auto cleared = clear_node(executor, node, member, request.clearing, has_left || !request.is_local);
  if (request.is_local && !node.state.endpoints.empty())
    world.events.note("if the cluster lives on and still lists this member, run `etcdboot member remove " +
                      member.name() + "` on another");
  auto outcome = executor.outcome();
  outcome.changed = !decision.actions.empty() || node.member || !cleared.deleted.empty();
  return {outcome, std::move(cleared.set_aside), std::move(cleared.deleted)};
}

}  // namespace etcdboot::phases
