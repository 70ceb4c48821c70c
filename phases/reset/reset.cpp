#include "phases/reset/reset.hpp"

#include "lib/layers/node_layer.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/other_etcd.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/member/remove.hpp"
#include "phases/reset/last_keys.hpp"
#include "phases/reset/operation.hpp"
#include "phases/steps/timer.hpp"
#include "phases/views/shared.hpp"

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
void remember_the_others(Executor& executor, const cluster::Survey& survey, etcd::Id member, const Clearing& clearing) {
  auto state = node::load_state_or_none(executor.world.files);
  layers::note_membership(state, survey, member);
  try {
    if (survey.voters(member) > 0) executor.save_state(state);
  } catch (const Error& error) {
    if (!clearing.purges) throw;  // A purge may be how a full disk is freed.
    executor.world.events.warn(error.what());
  }
}

void leave_cluster(Executor& executor, const ResetRequest& request, const NodeView& node) {
  const auto& world = executor.world;
  executor.require_live();
  if (!node.member)
    throw Error(Exit::preflight, ProblemId::no_member,
                "this node has a member's data, but no manifest or unit to find its cluster by", local_way_out);
  cluster::Survey survey;
  try {
    executor.observer.connect(node);
    survey = executor.observer.survey(executor.timeout());
    executor.require(check_changeable(survey));
    if (node.identity.cluster_id != 0 && survey.cluster_id != node.identity.cluster_id)
      throw Error(Exit::preflight, ProblemId::other_cluster, "the endpoints lead to another cluster than this member's",
                  "name a member of its own");
  } catch (const Error& error) {
    throw error.followed_by("this node cannot leave the cluster, so it is not reset", local_way_out);
  }
  const auto* own = find_own(world, node, survey);
  if (own == nullptr) return world.events.step("this node is not in the member list");
  if (node.data.is_open.is_yes())
    executor.check([&] {
      return world.supervisor.check(*node.member, supervisor::Purpose::stop_member, executor.supervisor_patience());
    });
  remember_the_others(executor, survey, own->member.id, request.clearing);
  take_member_out(executor, own->member);
}

// The member serves on for a moment after it is told to stop, and no other node may count on it then. Null where the
// stop ends the quorum in any case, or the lock cannot be had: --local is the last resort.
std::unique_ptr<cluster::Lock> lock_for_local_stop(Executor& executor, const NodeView& node) {
  std::unique_ptr<cluster::Lock> lock;
  if (!node.member || !node.data.is_open.is_yes()) return lock;
  executor.world.if_possible("the reset does without the cluster's lock: ", [&] {
    auto access = access_cluster(executor.world, node);
    const auto survey = access.survey();
    const auto* own = survey.find(node.identity.member_id);
    if (own != nullptr && own->is_voter() &&
        survey.voting(own->member.id) >= cluster::Survey::majority(survey.voters()))
      lock = executor.lock(access.client, "the reset of " + node.member->name(), Executor::UnderAlarm::refuse);
  });
  return lock;
}

// On a full disk the keys can be copied only once the data is gone, so until then they stay where they are.
Cleared clear_but_keep(Executor& executor, const std::vector<pki::Pair>& keys, Clearing clearing,
                       const std::function<Cleared(const Clearing&)>& clear) {
  const auto& world = executor.world;
  const auto keep = [&] {
    for (const auto& key : keys) {
      node::keep_ca_key(world.files, key);
      world.events.step("kept the CA key in " + node::kept_key_folder(key.certificate));
    }
  };
  try {
    keep();
  } catch (const Error& error) {
    world.events.warn(std::string(error.what()) + "; the CA stays in place");
    clearing.keeps_ca = true;
    auto cleared = clear(clearing);
    keep();
    return cleared;
  }
  return clear(clearing);
}

// All that a purge leaves which holds a key, or a copy of the data or of the member's flags.
Strings left_by_purge(const World& world, const NodeView& node) {
  Strings paths;
  for (const auto* folder : {node::kept_keys_dir, node::backups_dir}) {
    for (const auto& name : world.files.list(folder)) paths.push_back(path::join(folder, name));
  }
  if (const auto key = pki::key_path(node.certificates_dir, pki::Role::ca); world.files.exists(key))
    paths.push_back(key);
  world.if_possible("", [&] {
    if (const auto backup = backup_settings_in(node.backup_config())) paths.push_back(backup->to);
  });
  return paths;
}

}  // namespace

ResetReport reset(const World& world, const ResetRequest& request) {
  // A file that cannot be read may be the one that says not to change anything.
  const auto user = layers::read_user_config(world.files, request.config);
  raise_file_problems(user, world.facts());
  const auto on_unfinished = request.is_local ? OnUnfinished::discard : OnUnfinished::try_then_continue;
  Executor executor(world, request.controls.with(user), {.command = "reset", .on_unfinished = on_unfinished},
                    request.target);
  const auto on_damage = request.is_local ? OnDamage::pass_over : OnDamage::fail;
  auto node = executor.observer.node(on_damage);
  const auto member = node.member ? *node.member : presumed_member(world, user).member();
  executor.require(check_out_of_the_way(observe_other_etcds(world), member));
  if (!node.member) {
    node = executor.observer.node(on_damage, member.certificates_dir());
    node.data = observe_data(world, member);
  }
  for (const auto& damage : node.damage) world.events.warn(damage + "; going on without it");

  const auto doomed = request.clearing.purges ? find_set_aside(world, member, node.state.set_aside) : Strings();
  auto last_keys = observe_last_keys(executor, node, doomed);
  const auto plan = plan_reset({.node = node,
                                .clearing = request.clearing,
                                .is_local = request.is_local,
                                .state_fault = world.files.write_fault(node::state_dir),
                                .set_aside = doomed,
                                .last_keys = last_keys,
                                .has_timer = timer_of(world).installed().has_value()});
  executor.approve(plan);
  if (plan.leaves) leave_cluster(executor, request, node);
  if (node.data.is_open.is_yes()) executor.require_live();
  Cleared cleared;
  executor.run(plan, [&](OnlyStep /*step*/) {
    const auto lock = request.is_local ? lock_for_local_stop(executor, node) : nullptr;
    // Another holder may have left at the same time.
    if (plan.leaves && last_keys.empty())
      last_keys = observe_last_keys(executor, executor.observer.node(on_damage), doomed);
    cleared = clear_but_keep(executor, last_keys, request.clearing, [&](const Clearing& clearing) {
      return clear_node(executor, node, member, clearing, plan);
    });
    if (request.is_local && !node.state.endpoints.empty())
      world.events.note("if the cluster lives on and still lists this member, run " +
                        member_remove_command(member.name()).in_backticks() + " on another node");
  });
  ResetReport report{std::move(cleared.set_aside), std::move(cleared.deleted)};
  if (request.clearing.purges) executor.housekeeping([&] { report.left = left_by_purge(world, node); });
  if (!report.left.empty()) world.events.note("--purge leaves these: " + text::join(report.left, ", "));
  return report;
}

}  // namespace etcdboot::phases
