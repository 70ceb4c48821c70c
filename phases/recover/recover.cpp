#include "phases/recover/recover.hpp"

#include "lib/cluster/stored_config.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/recover/data.hpp"
#include "phases/recover/plan.hpp"
#include "phases/restore/observe.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/timer.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::phases {
namespace {

// etcd may be down, so its config is read from the database.
std::string config_on_disk(const World& world, const NodeView& node) {
  try {
    const auto stored =
        node.state.layer
            ? ""
            : etcd::read_contents(world.files, node::Data(world.files, *node.member).database(), {cluster::config_key})
                  .values.at(cluster::config_key);
    const auto& authority = node.certificates[pki::Role::ca].certificate;
    return stored.empty() ? ""
                          : cluster::verify_config(stored, authority, cluster::own_trust(node.certificates).revoked);
  } catch (const Error& error) {
    world.events.detail(std::string("using the saved copy of the stored config: ") + error.what());
    return "";
  }
}

Fact database_has_keys(const World& world, const member::Spec& member) {
  const auto database = node::Data(world.files, member).database();
  try {
    return Fact::known(world.files.exists(database) && etcd::read_contents(world.files, database).keys > 0);
  } catch (const Error& error) {
    world.cancellation.check();
    return Fact::unknown(error.what());
  }
}

// An election, or a member that is restarting, looks like lost quorum for a moment.
cluster::Survey survey_for_recovery(const Executor& executor, ClusterAccess& access) {
  cluster::Survey survey;
  poll_until(
      executor.world.clock, std::min<Duration>(executor.timeout(), 5s),
      [&] { return (survey = access.survey()).quorum.is_yes(); }, 250ms);
  return survey;
}

}  // namespace

RestoreReport recover(const World& world, const RecoverRequest& request) {
  const auto user = read_member_config(world, request.config);
  const auto timer = timer_wish(request.skipped_phases);
  const auto invite = take_invite(world, request.invite);
  Executor executor(world, request.controls.with(user),
                    {"recover", Intent::Reach::node, OnUnfinished::try_even_if_damaged});
  if (executor.has_finished_rerun()) {
    begin_upkeep(executor, timer);
    return report_of_restored(executor, {});
  }

  auto node = observe_damaged_node(world, user);
  const auto& old = node.require_member();
  executor.require(check_holds_database(world, node));
  if (node.data.wal.kind != etcd::Wal::Kind::written)
    executor.require(check_recoverable_without_wal(node, database_has_keys(world, old)));
  auto& access = executor.observer.connect(node);
  world.events.step("making sure that quorum is lost; a host that is off takes some seconds to tell");
  const auto survey = survey_for_recovery(executor, access);
  auto plan = render_recovered(node, user, config_on_disk(world, node));
  auto named = survey.list().members;
  if (survey.is_guessed()) append(named, members_on_disk(world, node));
  find_slot(world, node, observe_inventory(world, draft_with_slots(node, plan.next.stored_config, user).settings),
            named, plan);
  plan.fork.is_in_place = true;
  plan.fork.former_urls = note_other_members(world, node, named, plan);
  // Members that this node has only heard of may have been recovered, or know of further members.
  auto heard_of = plan;
  for (const auto& url : access.leads.peer_urls) named.push_back({0, "", {url}});
  for (const auto& health : survey.members) append(named, health.own_list);
  const auto others = note_other_members(world, node, named, heard_of);
  auto peers = survey.quorum.is_yes() ? std::vector<PeerView>() : observe_voters(world, others, access.leads.peer_tls);
  executor.require(check_quorum_is_lost(survey, node.identity.member_id, peers));

  const node::Data data(world.files, old);
  // Room is needed for the copy to which the WAL is applied, and for the database restored from that copy.
  const auto size_of = [&](const std::string& path) { return world.files.size_of_tree(path); };
  check_restore(executor, node, plan, invite,
                size_of(path::join(data.member_dir(), "snap")) + size_of(data.wal_dir()) + size_of(data.database()),
                MissingCa::refuse);
  executor.require(check_keeps_data(plan, old));
  add_recovery_steps(plan, node);
  plan.findings =
      check_not_corrupt(etcd::read_stored_alarms(world.files, data.database()), node.identity.member_id, "this member");
  RestoreReport report{.definition = executor.preview(plan.rendered.member())};
  executor.run(plan, [&](OnlyStep /*step*/) {
    // The user may have taken long to answer, and the other members may be back.
    if (!request.controls.force) {
      peers = observe_voters(world, others, access.leads.peer_tls);
      executor.require(check_quorum_is_lost(access.survey(), node.identity.member_id, peers));
    }
    restore_member(executor, node, plan, recovered_data(executor, node, plan, peers));
    world.events.step(plan.rendered.member().name() + " is now a cluster of one");
    report = report_of_restored(executor, plan.former_members);
  });
  close_open_keys(executor, plan.rendered.needs.directory);
  begin_upkeep(executor, timer);
  return report;
}

}  // namespace etcdboot::phases
