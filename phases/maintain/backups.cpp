#include "phases/maintain/backups.hpp"

#include <fmt/core.h>

#include "lib/pki/crypto.hpp"
#include "phases/checks/backups.hpp"
#include "phases/snapshot/prune.hpp"

namespace etcdboot::phases {
namespace {

/// False if another node is saving a backup. A full database gives no lock, but needs its backup all the more.
bool try_lock_backups(const World& world, const BackupRound& round, std::optional<cluster::Lock>& lock) {
  try {
    const cluster::Holder holder{pki::random_hex(8), "the backup on " + round.node.require_member().name()};
    lock.emplace(round.client.unrestricted(), holder, world.events, 0s, 0s, cluster::backup_lock_key);
    return true;
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_space) throw;
    return true;
  } catch (const Error& error) {
    if (error.id() != ProblemId::lock_timeout) throw;
    return false;
  }
}

etcd::Client source_of_snapshot(const BackupRound& round) {
  const auto* own = round.survey.find(round.node.identity.member_id);
  auto source =
      round.client.at(own->is_healthy() && own->is_voter() ? net::Urls{own->endpoint} : round.survey.endpoints());
  // The member that serves this read holds every write acknowledged so far.
  source.get("health");
  return source;
}

}  // namespace

BackupWriter& BackupUpkeep::open(const Executor& executor) {
  if (fault_) throw Error(*fault_);
  if (writer_) return *writer_;
  const auto& world = executor.world;
  try {
    store_ = std::make_unique<cluster::SignedStore>(open_backup_store(world, settings_, {executor.timeout()}));
  } catch (const Error& error) {
    fault_ = error;
    throw;
  }
  writer_ = std::make_unique<BackupWriter>(world, *store_, round_.node, round_.history, round_.shared.trust,
                                           round_.shared.upload);
  newest = note_.newest = observe_newest(world, *store_, round_.history.name, writer_->signers()).time;
  return *writer_;
}

void BackupUpkeep::store_trust(Executor& executor) {
  auto& writer = open(executor);
  const auto is_own = [&](const backup::Snapshot& each) { return each.history == round_.history.name; };
  if (std::ranges::any_of(backup::snapshots_in(store_->listing()), is_own)) writer.store_trust(executor);
}

bool BackupUpkeep::is_due(const World& world, const SharedView& told) {
  const auto now = world.clock.now();
  const auto found = observe_newest(world, *store_, round_.history.name, writer_->signers());
  newest = note_.newest = found.time;
  const bool lacks_signature = found.time != 0 && !found.is_signed;
  if (writer_->can_sign() && (lacks_signature || is_outdated(found, settings_, round_.shared.trust))) return true;
  return seems_superseded(backup::snapshots_in(store_->listing()), round_.history, settings_, now) ||
         now - newest_backup(found.time, round_.node.identity.member_id, round_.survey, told, now) >=
             settings_.every / 1s;
}

void BackupUpkeep::save_if_due(Executor& executor, const std::function<void()>& tell_others) {
  const auto& world = executor.world;
  auto& writer = open(executor);
  if (!is_due(world, round_.shared)) return;
  executor.require(check_worth_saving(round_.survey));

  std::optional<cluster::Lock> lock;
  bool is_left_to_others = false;
  executor.housekeeping([&] {
    is_left_to_others = !try_lock_backups(world, round_, lock);
    if (is_left_to_others) return;
    store_->list_again();
    is_left_to_others =
        !is_due(world, observe_shared(round_.client, round_.survey.cluster_id, round_.node.certificates));
  });
  if (is_left_to_others) return;
  saved_ = backup::Snapshot{world.clock.now() + 1, round_.history.name}.name();
  executor.run("save a snapshot in " + settings_.to, [&] {
    saved_.clear();
    // After a failure, a small file shows whether the store takes uploads, before etcd sends its whole database.
    writer.store_trust(executor, !note_.fault.empty());
    auto source = source_of_snapshot(round_);
    const auto snapshot = writer.save(executor, source).snapshot;
    newest = note_.newest = snapshot.time;
    note_.fault.clear();
    world.events.step(
        fmt::format("saved {} ({})", settings_.place_of(snapshot.name()), text::format_size(snapshot.size)));
    tell_others();
  });
}

void BackupUpkeep::prune(Executor& executor) {
  const auto& writer = open(executor);
  Pruner pruner(executor.world, *store_, writer, round_.history.name);
  if (!check_worth_saving(round_.survey).empty() || !pruner.has_work(saved_)) return;
  executor.run("delete the old backups in " + settings_.to, [&] {
    pruner.run();
    note_.versions_fault = pruner.versions_fault;
  });
}

}  // namespace etcdboot::phases
