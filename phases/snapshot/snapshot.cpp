#include "phases/snapshot/snapshot.hpp"

#include <fmt/core.h>

#include "lib/etcd/program.hpp"
#include "lib/text/path.hpp"
#include "phases/checks/alarms.hpp"
#include "phases/checks/backups.hpp"
#include "phases/checks/histories.hpp"
#include "phases/checks/versions.hpp"
#include "phases/snapshot/plan_verify.hpp"
#include "phases/snapshot/prune.hpp"
#include "phases/steps/node_files.hpp"
#include "phases/steps/report.hpp"
#include "phases/views/chain.hpp"

namespace etcdboot::phases {
namespace {

// The member that serves this read holds every write acknowledged so far, and the snapshot comes from it.
void catch_up(const World& world, etcd::Client& client) {
  try {
    client.get("health");
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_leader && failure.cause() != etcd::Cause::unknown_outcome) throw;
    world.events.warn("no quorum answers, so the snapshot may lack the latest writes");
  }
}

backup::HistoryName history_of(etcd::Client& client) {
  const auto mark = cluster::founding_mark(client.last_known_value(cluster::config_key).value);
  return backup::HistoryName::of(client.status().cluster_id, mark);
}

// Notes the backup so that `status` knows of it. A running pass of `maintain` finds the backup by itself.
void note_backup(const Executor& executor, const NodeView& node, const backup::HistoryName& history,
                 const cluster::BackupNote& note) {
  const auto& world = executor.world;
  if (node.identity.cluster_id != history.cluster_id) return;
  world.if_possible("", [&] {
    const auto lock = node::try_lock_upkeep(world.files);
    if (!lock) return;
    auto upkeep = node::load_upkeep(world.files, node.identity);
    upkeep.backup = note;
    node::save_upkeep(world.files, node.identity, upkeep);
    report_quietly(executor);
  });
}

// etcd opens its database anew by the path, and would send a mix of two files with a valid checksum.
NodeView observe_saving_node(Checker& checker) {
  auto node = checker.observer.node(OnDamage::pass_over);
  checker.require(check_holds_database(checker.world, node));
  return node;
}

std::string describe_retention(const backup::Retention& keep) {
  auto text = "the last " + std::to_string(keep.last);
  for (const auto& [count, kind] :
       {std::pair{keep.daily, " daily"}, {keep.weekly, " weekly"}, {keep.monthly, " monthly"}}) {
    if (count != 0) text += ", " + std::to_string(count) + kind;
  }
  return text;
}

// A snapshot may be saved without a quorum, so this takes what the member knows.
BackupWriter writer_for(const World& world, cluster::SignedStore& store, const NodeView& node, etcd::Client& client,
                        const cluster::History& history) {
  const auto trust = cluster::verify_trust(client.last_known_value(cluster::trust_key).value, node.certificates).trust;
  cluster::Upload upload;
  world.if_possible("", [&] {
    upload =
        cluster::verify_upload(client.last_known_value(cluster::config_key), client.tls().authority, trust.revoked);
  });
  return {world, store, node, history, trust, upload};
}

SaveReport save_to_store(const World& world, const SaveRequest& request) {
  const auto user = layers::read_user_config(world.files, request.config);
  const auto settings = find_backup_settings(world, user, request.target, StoreUse::write);
  Executor executor(world, request.controls.with(user), {"snapshot save", Intent::Reach::cluster, OnUnfinished::leave},
                    request.target);
  executor.require_live();
  const auto node = observe_saving_node(executor);
  auto& access = executor.observer.connect(node);
  auto client = access.client.at(access.client.endpoints());
  catch_up(world, client);
  const auto history = cluster::read_history(client, client.status().cluster_id);
  // What is wrong with the store shows before a download that may take long.
  auto store = open_backup_store(world, settings, {executor.timeout()});
  auto writer = writer_for(world, store, node, client, history);
  if (!writer.can_sign())
    world.events.warn("this host has no member's key, so the snapshot is not signed, and `latest` prefers any that is");

  SaveReport report{settings.to};
  executor.run("save a snapshot in " + settings.to + ", and keep " + describe_retention(settings.keep), [&] {
    const auto survey = access.survey();
    auto doubts = check_worth_saving(survey);
    append(doubts, check_one_history(
                       observe_copies(world, request.target.endpoints.empty() ? node : NodeView(), access, survey)));
    writer.store_trust(executor);
    const auto saved = writer.save(executor, client, survey);
    report = {settings.place_of(saved.snapshot.name()), saved.file, client.endpoints().front(),
              saved.snapshot.is_encrypted};
    Pruner pruner(world, store, writer, history.name);
    std::optional<Error> failure;
    try {
      doubts.empty() ? pruner.run() : world.events.warn("no older snapshot is deleted: " + doubts.front().message);
    } catch (const Error& error) {
      failure = error.followed_by(report.file + " is saved all the same");
    }
    report.deleted = pruner.deleted;
    report.ca_pin = writer.ca_pin();
    note_backup(executor, node, saved.snapshot.history, {settings.to, saved.snapshot.time, "", pruner.versions_fault});
    if (failure) throw Error(*failure);
  });
  return report;
}

// The first of this host's etcd programs that can run the snapshot; or else an image.
std::string choose_etcd(const World& world, const UserConfig& user, const SnapshotView& snapshot) {
  const auto node = Observer(world).node(OnDamage::pass_over);
  const auto inputs = user.inputs();
  const auto given = render::highest(inputs, &config::LocalEtcd::binary).value;
  const auto own = node.member && node.member->runs_host_binary() ? node.member->program() : "";
  const auto written_by = flags::Version::of_cluster(snapshot.contents.cluster_version);
  for (const auto& binary : {given, own, world.system.find_program("etcd")}) {
    const auto version = binary.starts_with('/') ? etcd::version_of(world.system, binary) : "";
    if (can_run_data(flags::Version::parse(version), written_by)) return member::binary_reference(binary, version);
  }

  Diagnostics ignored;
  if (render::highest(inputs, &config::LocalEtcd::image_tag)) return render::choose_image(inputs, ignored).reference;
  if (node.member && own.empty()) return node.member->image();

  const auto series = written_by ? " " + written_by->series() : "";
  throw Error(
      Exit::preflight, ProblemId::etcd_binary, "this host has no etcd" + series + " to try the snapshot on",
      "put etcd" + series + " and its tools on PATH; or pass --config with an imageTag, on a host that has a kubelet");
}

}  // namespace

SaveReport save_snapshot(const World& world, const SaveRequest& request) {
  if (request.place.empty() && !request.stream) return save_to_store(world, request);

  Executor executor(world, request.controls, {"snapshot save", Intent::Reach::cluster, OnUnfinished::leave},
                    request.target);
  auto path = request.stream ? "" : world.files.output_path(request.place);
  const auto node = observe_saving_node(executor);
  auto& client = executor.observer.connect(node).client;
  catch_up(world, client);
  SaveReport report{request.place};
  const auto files = world.files.unrooted();
  const auto folder = path.ends_with('/') || (!path.empty() && files.is_folder(path)) ? path : "";
  if (!folder.empty()) {
    const auto name = backup::Snapshot{world.clock.now(), history_of(client)}.name();
    path = path::join(folder, name);
    report.file = path::join(request.place, name);
  }
  executor.run("save a snapshot in " + request.place, [&] {
    if (!folder.empty() && !files.exists(folder)) files.make_folder(folder, 0700);
    const auto timeout = request.controls.timeout();
    const auto show = [&](std::uint64_t done, std::uint64_t total) { world.events.progress(done, total); };
    report.saved = request.stream ? etcd::stream_snapshot(client, request.stream, timeout, show)
                                  : download_snapshot(world, client, path, timeout);
    report.endpoint = client.endpoints().front();
  });
  return report;
}

SnapshotList list_snapshots(const World& world, const ConfigSources& config, const ClusterTarget& target,
                            const std::string& place, Duration timeout) {
  if (!place.empty() && !world.files.is_folder(host::absolute(place)))
    throw Error(Exit::invalid, text::quote(place) + " is no folder", "name a folder, or nothing for the backup store");
  SnapshotList list;
  const auto folder = place.empty() ? node::backups_dir : host::absolute(place);
  world.if_possible("", [&] { list.from_upgrades = observe_upgrade_snapshots(world, folder); });
  try {
    const auto settings = place.empty() ? find_backup_settings(world, layers::read_user_config(world.files, config),
                                                               target, StoreUse::read)
                                        : backup::Settings{folder};
    auto store = open_backup_store(world, settings, {timeout});
    list.store = {settings.to, backup::snapshots_in(store.listing())};
    list.spans = observe_spans(world, store);
  } catch (const Error& error) {
    if (error.id() != ProblemId::no_backup_store || list.from_upgrades.empty()) throw;
    world.events.note(error.what());
  }
  return list;
}

SnapshotView inspect_snapshot(const World& world, const InspectRequest& request) {
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  return SnapshotFetcher(world, request.snapshot, user, request.controls.timeout()).fetch().view;
}

SnapshotView export_snapshot(const World& world, const InspectRequest& request, const std::string& file,
                             const backup::Sink& stream) {
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  const auto files = world.files.unrooted();
  const auto path = stream ? "" : world.files.output_path(file);
  if (!stream && (files.is_folder(path) || !files.is_folder(path::parent(path))))
    throw Error(Exit::invalid, text::quote(file) + " is a folder, or is in none that exists", "name a file");
  const auto fetched = SnapshotFetcher(world, request.snapshot, user, request.controls.timeout()).fetch();
  const auto& snapshot = fetched.view;
  Executor executor(world, request.controls.with(user),
                    {"snapshot export", Intent::Reach::cluster, OnUnfinished::leave});
  if (!stream && files.without_links(host::absolute(path)) == files.without_links(snapshot.origin))
    throw Error(Exit::invalid, text::quote(file) + " is the snapshot that is read", "name another file");
  executor.run(fmt::format("write revision {} to {}", snapshot.contents.revision, file), [&] {
    const auto source = backup::source_of_file(files, snapshot.path);
    if (stream) return backup::copy_all(source, stream);
    files.write_with(path, 0600, [&](host::Writer& output) {
      backup::copy_all(source, [&](std::string_view bytes) {
        world.cancellation.check();
        output.append(bytes);
      });
    });
  });
  return snapshot;
}

VerifyReport verify_snapshot(const World& world, const InspectRequest& request) {
  const auto user = layers::read_user_config(world.files, request.config);
  user.diagnostics.raise();
  const auto fetched = SnapshotFetcher(world, request.snapshot, user, request.controls.timeout()).fetch();
  const auto& snapshot = fetched.view;
  const auto program = choose_etcd(world, user, snapshot);

  // The supervisor has only one helper, which belongs to the command that holds the node.
  const auto reach = program.starts_with('/') ? Intent::Reach::cluster : Intent::Reach::node;
  Executor executor(world, request.controls, {"snapshot verify", reach, OnUnfinished::leave});
  executor.require_live();
  executor.require(check_not_corrupt(snapshot.alarms, 0, snapshot.origin));
  VerifyReport report{snapshot, {}};
  executor.run("read every key through a throw-away etcd",
               [&] { report.result = read_through_etcd(executor, snapshot, program); });
  return report;
}

}  // namespace etcdboot::phases
