#include "phases/views/backups.hpp"

#include "lib/backup/retention.hpp"
#include "lib/config/backup.hpp"
#include "lib/flags/flatten.hpp"
#include "phases/views/observer.hpp"

namespace etcdboot::phases {
namespace {

cluster::Upload read_best_known_upload(etcd::Client& client) {
  etcd::KeyValue stored;
  try {
    stored = client.get(cluster::config_key);
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_leader && failure.cause() != etcd::Cause::unknown_outcome) throw;
    stored = client.last_known_value(cluster::config_key);
  }
  return cluster::verify_upload(stored, client.tls().authority, client.tls().revoked);
}

}  // namespace

std::optional<backup::Settings> given_backup_settings(const UserConfig& user) {
  Diagnostics diagnostics{user.diagnostics.problems, {}};
  auto settings = backup::read_settings(user.inputs().clusters, diagnostics, backup::Layers::partial);
  diagnostics.raise();
  return settings;
}

backup::Settings find_backup_settings(const World& world, const UserConfig& user, const ClusterTarget& target,
                                      StoreUse use) {
  const bool is_given = given_backup_settings(user).has_value();
  Observer observer(world, target);
  const auto node = observer.node(OnDamage::pass_over);
  auto yaml = node.backup_config();
  try {
    if ((node.member || !target.endpoints.empty()) && (!is_given || use == StoreUse::write)) {
      // A client may have deleted the stored config, or put an older one back.
      const auto upload = read_best_known_upload(observer.connect(node).client);
      if (!target.endpoints.empty() || upload.order >= node.last_seen.upload_order) yaml = upload.yaml;
    }
  } catch (const Error& error) {
    if (!target.endpoints.empty() || world.cancellation.is_due()) throw;
    world.events.detail(std::string("using this node's copy of the stored config: ") + error.what());
  }
  auto wanted = stored_document(yaml);
  Diagnostics diagnostics;
  if (is_given) {
    const auto given = flags::flatten(user.inputs().clusters).etcd;
    auto merged = backup::is_same_store(given, wanted.etcd) ? wanted.etcd : config::LocalEtcd();
    config::overlay_backup(merged, given);
    wanted.etcd = backup::as_safe_as(merged, wanted.etcd, diagnostics);
    if (use == StoreUse::write) world.events.report(diagnostics);
  }
  auto settings = backup::read_settings({wanted}, diagnostics);
  diagnostics.raise();
  if (settings) return std::move(*settings);
  throw Error(
      Exit::preflight, ProblemId::no_backup_store, "no config that is known here has etcd.local.backup",
      "pass --config with a ClusterConfiguration that has it; `etcdboot config upload` stores that for all nodes");
}

cluster::SignedStore open_backup_store(const World& world, const backup::Settings& settings,
                                       backup::Patience patience) {
  return {settings, backup::open_store(settings, world.files, world.system, world.network(), patience)};
}

cluster::Signers signers_under(pki::Bundle certificates, const cluster::Trust& trust) {
  trust.copy_into(certificates);
  return cluster::Signers::of(certificates);
}

NewestBackup observe_newest(const World& world, cluster::SignedStore& store, const backup::HistoryName& history,
                            const cluster::Signers& signers) {
  const auto own = backup::of_history(backup::snapshots_in(store.listing()), history, world.clock.now());
  NewestBackup newest;
  for (auto each = own.rbegin(); each != own.rend() && !newest.is_signed; ++each) {
    const auto name = each->name();
    if (!store.listing().contains(backup::signature_name(name))) {
      if (each->size != 0) newest.time = std::max(newest.time, each->time);
      continue;
    }
    auto found = NewestBackup{each->time, true};
    world.if_possible("", [&] {
      found.is_signed = store.is_sound(name, signers);
      if (found.is_signed) found.signature = *store.signature(name);
    });
    if (found.is_signed) newest = std::move(found);
  }
  return newest;
}

OwnBackups observe_own_backups(const World& world, const NodeView& node, const SharedView& shared, etcd::Id cluster_id,
                               backup::Patience patience) {
  if (!shared.backup) return {};
  try {
    auto store = open_backup_store(world, *shared.backup, patience);
    const auto history = backup::HistoryName::of(cluster_id, shared.upload.founding_mark);
    return {observe_newest(world, store, history, signers_under(node.certificates, shared.trust)).time};
  } catch (const Error& error) {
    world.cancellation.check();
    return {std::nullopt, error.problems().front()};
  }
}

StoreView observe_store(const World& world, const std::optional<backup::Settings>& settings, Duration timeout) {
  if (!settings) return {};
  StoreView view{settings->to};
  try {
    view.snapshots = backup::snapshots_in(open_backup_store(world, *settings, {timeout}).listing());
  } catch (const Error& error) {
    world.cancellation.check();
    view.fault = error.problems().front();
  }
  return view;
}

}  // namespace etcdboot::phases
