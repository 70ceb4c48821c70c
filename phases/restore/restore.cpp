#include "phases/restore/restore.hpp"

#include <fmt/core.h>

#include "lib/cluster/stored_config.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/host.hpp"
#include "phases/checks/layer.hpp"
#include "phases/checks/trust_files.hpp"
#include "phases/recover/data.hpp"
#include "phases/snapshot/restore_tool.hpp"
#include "phases/steps/member_config.hpp"
#include "phases/steps/report.hpp"
#include "phases/up/plan_config.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

NodeView observe_damaged_node(const World& world, const UserConfig& user) {
  auto node = observe_node(world, render::read_needs(user.inputs()).directory, OnDamage::pass_over);
  for (const auto& damage : node.damage) world.events.warn(damage + "; going on without it");
  return node;
}

// Makes the plan's certificates, and checks the host for `bytes` of new data.
void check_restore(Executor& executor, const NodeView& node, RestorePlan& plan,
                   const std::optional<cluster::Invite>& invite, std::uint64_t bytes, bool may_make_ca) {
  const auto& world = executor.world;
  const auto& member = plan.rendered.member();
  world.events.report(plan.diagnostics);
  executor.require(check_live_changes(plan.rendered.image.release));
  executor.require_live();
  executor.check([&] {
    plan.certificates = member_certificates(executor, pki::load(world.files, plan.rendered.needs.directory),
                                            plan.rendered.needs, invite, plan.trust, may_make_ca);
    return check_still_accepted(plan.certificates.bundle, cluster::own_trust(plan.certificates.bundle));
  });
  if (world.files.is_rooted()) return;
  executor.check([&] {
    const auto host = observe_host(world, member,
                                   node.installed               ? node.installed
                                   : node.data.is_open.is_yes() ? node.member
                                                                : std::nullopt,
                                   {}, !executor.is_dry_run());
    auto findings = check_host(host, plan.rendered, {}, bytes);
    append(findings, check_restore_tool(world, plan.rendered));
    if (plan.certificates.bundle != pki::Bundle())
      append(findings, check_certificates(host, member, plan.certificates.bundle, world.clock.now()));
    return findings;
  });
}

std::vector<etcd::Member> members_on_disk(const World& world, const NodeView& node) {
  auto members = node.data.has_database
                     ? etcd::read_stored_members(world.files, node::Data(world.files, *node.member).database())
                     : std::vector<etcd::Member>();
  for (const auto& url : node.state.peer_urls) members.push_back({0, "", {url}});
  return members;
}

// The peer URLs of those of `named` that are not this node's. Their names go into the plan.
net::Urls note_other_members(const World& world, const NodeView& node, const std::vector<etcd::Member>& named,
                             RestorePlan& plan) {
  auto own = own_peer_urls(plan.rendered.member());
  append(own, plan.peer_urls);
  if (node.member) append(own, own_peer_urls(*node.member));
  net::Urls urls;
  for (const auto& member : named) append(urls, member.peer_urls);
  const auto names = world.resolver.resolve_hosts({own, urls});
  urls.clear();
  for (const auto& member : old_members(named, own, names)) {
    if (member.id != 0 && member.id == node.identity.member_id) continue;
    add_once(plan.former_members, member.whereabouts());
    append(urls, member.peer_urls);
  }
  std::sort(plan.former_members.begin(), plan.former_members.end());
  return urls;
}

// As a founder of this config would see it.
render::Plan draft_with_slots(const NodeView& node, const std::string& stored_config, const UserConfig& user) {
  auto state = node.state;
  state.stored_config = stored_config;
  auto inputs = inputs_of(state);
  user.add_to(inputs);
  return render::draft(inputs, node.facts);
}

void find_slot(const World& world, const NodeView& node, Inventory inventory, const std::vector<etcd::Member>& named,
               RestorePlan& plan) {
  const auto* own =
      first_where(named, [&](const etcd::Member& each) { return each.id != 0 && each.id == node.identity.member_id; });
  auto urls = plan.rendered.member().peer_urls();
  append(urls, node.last_seen.peer_urls);
  for (const auto& member : named) append(urls, member.peer_urls);
  look_up_more(world, inventory.names, urls);
  keep_slot(plan, inventory, own != nullptr ? own->peer_urls : node.last_seen.peer_urls, named, node.certificates);
  plan.fork.is_in_place = first_where(named, [&](const etcd::Member& each) {
                            return &each == own || !inventory.names.leading_to(each.peer_urls, plan.peer_urls).empty();
                          }) != nullptr;
}

// A new host has seen no settings that are newer than the snapshot's, but the store shows whether they encrypted.
Findings check_stays_encrypted(const World& world, const UserConfig& user, const SnapshotView& snapshot,
                               const RestorePlan& plan) {
  const auto settings = backup_settings_in(plan.next.stored_config);
  if (!settings || !settings->recipients.empty() ||
      render::highest(user.inputs(), &config::LocalEtcd::backup_recipients))
    return {};
  return check_were_plain(observe_store(world, settings, 5s), snapshot.history.name);
}

RestoreReport report_of(const Executor& executor, const Strings& former) {
  const auto& world = executor.world;
  if (!former.empty()) {
    world.events.note(
        "these nodes may have been members; before one starts etcd again, run `etcdboot reset --local` on it, and "
        "then join it anew: " +
        text::join(former, ", "));
  }
  report_quietly(executor);
  auto client = own_client(world, observe_node(world).require_member());
  return {executor.outcome(), {}, etcd::retrying(client, executor.timeout(), [&] { return client.status(); }), former};
}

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

RestoreReport restore_snapshot(const World& world, const RestoreRequest& request) {
  auto user = read_member_config(world, request.config);
  const auto invite = read_invite(world, request.invite);
  const auto former_ca = request.former_ca.empty() ? "" : pki::certificates_only(read_pem(world, request.former_ca));
  if (!request.former_ca.empty() && former_ca.empty())
    throw Error(Exit::invalid, request.former_ca + " is not a certificate in PEM format", "name the old ca.crt");
  auto choice = request.snapshot;
  choice.authorities = pki::with_authorities(former_ca, invite ? invite->certificates[pki::Role::ca].certificate : "");
  auto fetched = fetch_snapshot(world, choice, user, user.applied_to(request.controls).timeout());
  auto& snapshot = fetched.view;
  Executor executor(world, user.applied_to(request.controls),
                    {"snapshot restore", Intent::Reach::node, OnUnfinished::try_even_if_damaged,
                     snapshot.origin + " " + snapshot.file.digest});
  if (executor.has_finished_rerun()) return report_of(executor, {});

  const auto node = observe_damaged_node(world, user);
  auto trusting = node;
  if (invite) trusting.certificates = with_offered(node.certificates, invite->certificates, node.certificates_dir);
  const bool lists_own_member = etcd::MemberList{0, snapshot.members}.find(node.identity.member_id) != nullptr;
  if (snapshot.history.name.cluster_id == 0 && lists_own_member) snapshot.set_cluster(node.identity.cluster_id);
  auto plan = render_restored(trusting, user, snapshot, former_ca);
  const auto inventory = observe_inventory(world, draft_with_slots(node, plan.next.stored_config, user).settings);
  // A new machine takes its slot's name and address, as it would from `up`.
  while (!node.member && take_from_slot(user, inventory, plan.rendered, node.facts))
    plan = render_restored(trusting, user, snapshot, former_ca);
  const auto& member = plan.rendered.member();
  auto named = snapshot.members;
  append(named, members_on_disk(world, node));
  find_slot(world, trusting, inventory, named, plan);
  check_restore(executor, node, plan, invite, snapshot.file.size, !world.supervisor.installed());
  const auto others = plan.fork.former_urls = note_other_members(world, node, named, plan);
  plan.replaced = node.history().child({.is_in_place = node.identity.cluster_id != 0}).forerunners();
  const auto ask_old_members = [&] {
    const auto credentials = credentials_for(world, plan.certificates.bundle, member);
    return check_old_members(
        node, named, etcd::ask_peers(world.network(), others, credentials.peer),
        find_serving(world, likely_client_urls(named, others, member), credentials.client, node.identity.member_id));
  };
  plan.decision =
      decide_restore(plan, node, observe_data(world, member), snapshot, world.supervisor.describe_outage(true));
  if (!world.files.is_rooted()) {
    append(plan.decision.findings, check_stays_encrypted(world, user, snapshot, plan));
    append(plan.decision.findings, ask_old_members());
  }
  if (!executor.is_dry_run()) {
    executor.require(plan.decision.findings);
    if (!fetched.question.empty()) executor.approve({.question = fetched.question});
  }
  if (!executor.approve(plan.decision)) return {executor.outcome(), world.format().to_value(member)};

  restore_member(executor, node, plan,
                 restored_data(executor, snapshot, plan, [&] { executor.require(ask_old_members()); }), false);
  world.events.step(
      fmt::format("restored {} keys into a new cluster with this node as its one member", snapshot.contents.keys));
  return report_of(executor, plan.former_members);
}

RestoreReport recover(const World& world, const RecoverRequest& request) {
  const auto user = read_member_config(world, request.config);
  const auto invite = read_invite(world, request.invite);
  Executor executor(world, user.applied_to(request.controls),
                    {"recover", Intent::Reach::node, OnUnfinished::try_even_if_damaged});
  if (executor.has_finished_rerun()) return report_of(executor, {});

  auto node = observe_damaged_node(world, user);
  const auto& old = node.require_member();
  executor.require(check_holds_database(world, node));
  if (node.data.wal.kind != etcd::Wal::Kind::written)
    executor.require(check_recoverable_without_wal(node, database_has_keys(world, old)));
  auto access = access_cluster(world, node);
  world.events.step("making sure that quorum is lost; a host that is off takes some seconds to tell");
  const auto survey = survey_for_recovery(executor, access);
  auto plan = render_recovered(node, user, config_on_disk(world, node));
  auto named = survey.list().members;
  if (survey.is_guessed()) append(named, members_on_disk(world, node));
  find_slot(world, node, observe_inventory(world, draft_with_slots(node, plan.next.stored_config, user).settings),
            named, plan);
  plan.fork.is_in_place = true;
  plan.fork.former_urls = note_other_members(world, node, named, plan);
  // Those that are only heard of may have been recovered, or know of members that this one does not.
  auto heard_of = plan;
  for (const auto& url : access.leads.peer_urls) named.push_back({0, "", {url}});
  for (const auto& health : survey.members) append(named, health.own_list);
  const auto others = note_other_members(world, node, named, heard_of);
  auto peers = survey.quorum.is_yes() ? std::vector<PeerView>() : observe_voters(world, others, access.leads.peer_tls);
  executor.require(check_quorum_is_lost(survey, node.identity.member_id, peers));

  const node::Data data(world.files, old);
  // The copy to which the WAL is applied, and the database that is restored from that.
  const auto size_of = [&](const std::string& path) { return world.files.size_of_tree(path); };
  check_restore(executor, node, plan, invite,
                size_of(path::join(data.member_dir(), "snap")) + size_of(data.wal_dir()) + size_of(data.database()),
                false);
  executor.require(check_keeps_data(plan, old));
  const auto& member = plan.rendered.member();
  auto decision = decide_recovery(plan, node);
  decision.findings =
      check_not_corrupt(etcd::read_stored_alarms(world.files, data.database()), node.identity.member_id, "this member");
  if (!executor.approve(decision)) return {executor.outcome(), world.format().to_value(member)};

  // The answer may have taken long, and the others may be back.
  const auto has_waited = !user.applied_to(request.controls).force;
  if (has_waited) {
    peers = observe_voters(world, others, access.leads.peer_tls);
    executor.require(check_quorum_is_lost(access.survey(), node.identity.member_id, peers));
  }
  restore_member(executor, node, plan, recovered_data(executor, node, plan, peers), true);
  world.events.step(member.name() + " is now a cluster of one");
  return report_of(executor, plan.former_members);
}

}  // namespace etcdboot::phases
