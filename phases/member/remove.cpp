#include "phases/member/remove.hpp"

#include "lib/cluster/alarms.hpp"
#include "lib/cluster/membership.hpp"
#include "phases/certs/revoke.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/member/plan.hpp"
#include "phases/steps/leadership.hpp"
#include "phases/trust/check_members.hpp"
#include "phases/trust/record.hpp"

namespace etcdboot::phases {
namespace {

Decision decide_about_key(Executor& executor, const cluster::Survey& survey, const cluster::MemberHealth& leaving) {
  const auto& world = executor.world;
  Strings holders;
  world.if_possible("cannot tell who has the CA key: ", [&] {
    const auto node = executor.observer.node(OnDamage::pass_over);
    const auto shared = observe_shared_trust(executor.observer.client(), survey.cluster_id, node.certificates);
    holders = key_holders(survey, with_own_report(world, node, survey, shared));
  });
  return plan_loss_of_key(survey, leaving, holders);
}

RemoveReport remove_and_revoke(Executor& executor, const std::string& typed, const cluster::Survey& survey) {
  const auto is_meant = [&](const cluster::MemberHealth& health) { return answers_to(health.member, typed); };
  // An interrupted run may have removed the member already.
  if (first_where(survey.members, is_meant) == nullptr) {
    const etcd::Member gone{0, typed};
    const auto revoked = revoke_former_member(executor, gone);
    return {gone, revoked.serials};
  }
  const auto member = find_member(survey, typed).member;
  executor.approve(decide_about_key(executor, survey, *survey.find(member.id)));
  auto certificates = prepare_revocation(executor, member);
  take_member_out(executor, member, certificates);
  try {
    const auto revoked = revoke_former_member(executor, member, std::move(certificates));
    return {member, revoked.serials};
  } catch (const Error& error) {
    throw error.followed_by(member.name + " is removed, and its certificates may not be revoked yet",
                            "run " + ShellCommand("etcdboot certs revoke").with(member.name).in_backticks());
  }
}

}  // namespace

void take_member_out(Executor& executor, const etcd::Member& member, const cluster::IssuedList& certificates) {
  const auto& world = executor.world;
  auto& client = executor.observer.client();
  const auto locked =
      executor.plan_under_lock(client, "the removal of " + member.label(), Executor::UnderAlarm::go_on, [&] {
        auto survey = executor.observer.cluster().survey(3s);
        executor.require(check_quorum(survey));
        auto plan = plan_removal(std::move(survey), member.id);
        executor.require(plan.findings);
        return plan;
      });
  const auto& survey = locked.plan.survey;
  executor.run(locked.plan, [&](OnlyStep /*step*/) {
    hand_over_leadership(executor, survey, member.id,
                         [](const cluster::Survey& now, etcd::Id id) { return plan_removal(now, id).findings; });
    if (!certificates.empty()) keep_on_record(executor, executor.observer.node(), &client, certificates);
    client.use(survey.endpoints(member.id));
    if (locked.lock) locked.lock->use(client.endpoints());
    locked.confirm();
    world.cancellation.check();
    const HoldCancellation hold(world.cancellation);
    cluster::remove_member(client, member.id, membership_patience(executor));
    world.events.step("removed " + member.label() + " from the cluster");
    if (!survey.alarms.empty()) cluster::clear_stale_alarms(client, world.events, membership_patience(executor));
  });
}

RemoveReport remove_member(const World& world, const RemoveRequest& request) {
  Executor executor(world, request.controls, {"member remove", Intent::Reach::cluster, OnUnfinished::try_then_continue},
                    request.target);
  executor.require_live();
  const auto survey = executor.observer.survey(executor.timeout());
  executor.require(check_changeable(survey));
  // A removal by other means, or one that was cut short, leaves the member's alarm behind.
  const auto* left_over = first_where(survey.alarms, [&](const etcd::Alarm& alarm) {
    return is_stale(alarm, survey) && text::parse_unsigned(request.name_or_id, 16) == alarm.member_id;
  });
  if (left_over != nullptr) {
    executor.run("clear the alarm of that member, which is gone",
                 [&] { cluster::clear_stale_alarms(executor.observer.client(), world.events, executor.timeout()); });
    return {etcd::Member{left_over->member_id}};
  }
  if (request.revokes) return remove_and_revoke(executor, request.name_or_id, survey);
  const auto member = find_member(survey, request.name_or_id).member;
  executor.approve(decide_about_key(executor, survey, *survey.find(member.id)));
  take_member_out(executor, member);
  executor.housekeeping([&] {
    world.events.note(
        "this revokes nothing: that node's certificates read and write all of etcd until they expire, or until "
        "`etcdboot certs revoke` has revoked them. If it is still there, run `etcdboot reset --local` on it");
  });
  return {member};
}

}  // namespace etcdboot::phases
