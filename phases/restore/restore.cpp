#include "phases/restore/restore.hpp"

#include <fmt/core.h>

#include "lib/certs/order.hpp"
#include "lib/pki/authorities.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/inventory.hpp"
#include "phases/restore/from_store.hpp"
#include "phases/restore/observe.hpp"
#include "phases/restore/operation.hpp"
#include "phases/snapshot/restore_tool.hpp"
#include "phases/steps/certificate_files.hpp"
#include "phases/steps/timer.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::phases {
namespace {

class SnapshotData : public NewData {
 public:
  SnapshotData(Executor& executor, const SnapshotView& snapshot, const RestorePlan& plan,
               std::function<Findings()> ask_old_members)
      : executor_(executor), snapshot_(snapshot), plan_(plan), ask_old_members_(std::move(ask_old_members)) {}

  bool is_recovery() const override { return false; }
  SnapshotView stage() override {
    stage_snapshot(executor_, snapshot_, plan_.rendered, plan_.peer_urls, Revision::bump);
    return snapshot_;
  }
  void check_again() override { executor_.require(ask_old_members_()); }

 private:
  Executor& executor_;
  const SnapshotView& snapshot_;
  const RestorePlan& plan_;
  std::function<Findings()> ask_old_members_;
};

// A store of an earlier release has no record of the newest settings, but shows whether they encrypted.
Findings check_stays_encrypted(const World& world, const UserConfig& user, const SnapshotView& snapshot,
                               const RestorePlan& plan) {
  const auto settings = backup_settings_in(plan.next.stored_config);
  if (!settings || !settings->recipients.empty() ||
      render::highest(user.inputs(), &config::LocalEtcd::backup_recipients))
    return {};
  return check_were_plain(observe_store(world, settings, 5s), snapshot.history.name);
}

// A file may be older than what its cluster's store knows.
std::unique_ptr<TrustedStore> store_beside(const World& world, SnapshotFetcher& fetcher, const SnapshotView& snapshot,
                                           const std::string& config, bool is_needed) {
  const auto settings = backup_settings_in(config);
  try {
    return settings ? fetcher.open_beside(snapshot, *settings) : nullptr;
  } catch (const Error& error) {
    if (is_needed || world.cancellation.is_due()) throw;
    world.events.warn(std::string("what only the backup store knows of the CA and of revocations is left out: ") +
                      error.what());
    return nullptr;
  }
}

}  // namespace

RestoreReport restore_snapshot(const World& world, const RestoreRequest& request) {
  auto user = read_member_config(world, request.config);
  const auto timer = timer_wish(request.skipped_phases);
  const auto invite = take_invite(world, request.invite);
  auto former_ca = request.former_ca.empty() ? "" : pki::certificates_only(read_pem(world, request.former_ca));
  if (!request.former_ca.empty() && former_ca.empty())
    throw Error(Exit::invalid, request.former_ca + " is not a certificate in PEM format", "name the old ca.crt");
  auto choice = request.snapshot;
  choice.former_ca = former_ca;
  if (invite) choice.offered_ca = invite->certificates[pki::Role::ca].certificate;
  SnapshotFetcher fetcher(world, choice, user, request.controls.with(user).timeout());
  auto fetched = fetcher.fetch();
  auto& snapshot = fetched.view;
  Executor executor(world, request.controls.with(user),
                    {"snapshot restore", Intent::Reach::node, OnUnfinished::try_even_if_damaged,
                     snapshot.origin + " " + snapshot.file.digest});
  if (executor.has_finished_rerun()) {
    begin_upkeep(executor, timer);
    auto report = report_of_restored(executor, {});
    report.from = snapshot.moment();
    return report;
  }

  const auto node = observe_damaged_node(world, user);
  auto trusting = node;
  if (invite)
    trusting.certificates = certs::with_offered(node.certificates, invite->certificates, node.certificates_dir);
  const bool lists_own_member = etcd::MemberList{0, snapshot.members}.find(node.identity.member_id) != nullptr;
  if (snapshot.history.name.cluster_id == 0 && lists_own_member) snapshot.set_cluster(node.identity.cluster_id);
  if (!fetched.source && executor.can_check_host()) {
    const auto config = render_restored(trusting, user, snapshot, former_ca).next.stored_config;
    fetched.source = store_beside(world, fetcher, snapshot, config, !choice.pin.empty());
  }
  const auto stored = fetched.source ? take_from_store(world, *fetched.source, fetcher.unpacker, trusting, snapshot)
                                     : FromStore{trusting};
  trusting = stored.node;
  former_ca = pki::with_authorities(former_ca, stored.lost_ca);
  auto plan = render_restored(trusting, user, snapshot, former_ca);
  const auto inventory = observe_inventory(world, draft_with_slots(node, plan.next.stored_config, user).settings);
  // A new machine takes its slot's name and address, as it would from `up`.
  while (!node.member && take_from_slot(user, inventory, plan.rendered, node.facts))
    plan = render_restored(trusting, user, snapshot, former_ca);
  const auto& member = plan.rendered.member();
  auto named = snapshot.members;
  append(named, members_on_disk(world, node));
  plan.authority = stored.authority;
  find_slot(world, trusting, inventory, named, plan);
  check_restore(executor, node, plan, invite, snapshot.file.size,
                world.supervisor.installed() ? MissingCa::refuse : MissingCa::make);
  const auto others = plan.fork.former_urls = note_other_members(world, node, named, plan);
  plan.replaced = node.history().child({.is_in_place = node.identity.cluster_id != 0}).predecessors();
  const auto ask_old_members = [&] {
    const auto credentials = credentials_for(world, plan.certificates.bundle, member);
    return check_old_members(
        node, named, etcd::ask_peers(world.network(), others, credentials.peer),
        find_serving(world, likely_client_urls(named, others, member), credentials.client, node.identity.member_id));
  };
  add_restore_steps(plan, node, observe_data(world, member), snapshot,
                    world.supervisor.restart_traits(member).outage_alone);
  if (executor.can_check_host()) {
    append(plan.findings, check_stays_encrypted(world, user, snapshot, plan));
    append(plan.findings, ask_old_members());
  }
  executor.approve(Decision{plan.findings, text::trim(stored.question + " " + fetched.question)});
  RestoreReport report{.definition = executor.preview(member)};
  executor.run(plan, [&](OnlyStep /*step*/) {
    for (const auto& [pin, key] : stored.spare_keys) node::save_spare_key(world.files, pin, key);
    restore_member(executor, node, plan, std::make_unique<SnapshotData>(executor, snapshot, plan, ask_old_members));
    world.events.step(
        fmt::format("restored {} keys into a new cluster with this node as its one member", snapshot.contents.keys));
    report = report_of_restored(executor, plan.former_members);
  });
  close_open_keys(executor, plan.rendered.needs.directory);
  begin_upkeep(executor, timer);
  report.from = snapshot.moment();
  return report;
}

}  // namespace etcdboot::phases
