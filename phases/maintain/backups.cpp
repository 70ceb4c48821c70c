#include "phases/maintain/backups.hpp"

#include <fmt/core.h>

#include "lib/backup/retention.hpp"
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

void ChangesSeen::note_in(node::Upkeep& upkeep, bool is_on, std::time_t now) const {
  if (!is_on || last) upkeep.saved_revision = last ? last->revision : 0;
  if (!is_on || (last && last->is_present)) {
    upkeep.behind_since = 0;
  } else if (upkeep.behind_since == 0) {
    upkeep.behind_since = now;
  }
}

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

std::optional<Capture> BackupUpkeep::look_at_changes(const Executor& executor) {
  if (!settings_.is_continuous || !check_worth_saving(round_.survey).empty()) return std::nullopt;
  auto& writer = open(executor);
  if (!writer.can_sign()) return std::nullopt;
  return etcd::retrying(round_.client, 3s, [&] {
    return Capture(executor.world, writer, round_.client, round_.survey, round_.node.identity.member_id);
  });
}

void BackupUpkeep::save_captured(const Executor& executor, std::optional<Capture> capture) {
  etcd::retrying(round_.client, 3s, [&] {
    auto attempt = capture ? std::exchange(capture, std::nullopt) : look_at_changes(executor);
    if (!attempt) return;
    attempt->save(executor);
    changes_.last = attempt->result();
  });
}

void BackupUpkeep::save_changes(Executor& executor, bool has_failed) {
  // This is tried at each pass, and before the tasks that keep etcd from filling. So it soon gives up on a dead store.
  if (has_failed && settings_.is_continuous) open_backup_store(executor.world, settings_, {5s, true});
  auto capture = look_at_changes(executor);
  if (!capture) return;
  changes_.first = changes_.last = capture->result();
  if (!capture->has_work()) return;
  const auto saved = capture->result().revision;
  executor.run("save the latest changes in " + settings_.to, [&] {
    try {
      // A small file shows whether the store takes uploads again, before etcd is asked for all that has piled up.
      if (has_failed) writer_->store_trust(executor, true);
      save_captured(executor, std::move(capture));
    } catch (const Error& error) {
      throw error.followed_by(fmt::format("the last that can be restored is revision {}", saved));
    }
    changes_.first = changes_.last;
  });
}

void BackupUpkeep::catch_up(const Executor& executor) {
  executor.housekeeping([&] { save_captured(executor, std::nullopt); });
}

BackupUpkeep::Due BackupUpkeep::is_due(const World& world, const SharedView& told) {
  const auto now = world.clock.now();
  const auto found = observe_newest(world, *store_, round_.history.name, writer_->signers());
  newest = note_.newest = found.time;
  const bool lacks_signature = found.time != 0 && !found.is_signed;
  if (writer_->can_sign() && (lacks_signature || is_outdated(found, settings_, round_.shared.trust))) return Due::yes;
  const auto stored = backup::snapshots_in(store_->listing());
  const auto is_past = [&](std::time_t time) { return now - time >= settings_.every / 1s; };
  if (seems_superseded(stored, round_.history, settings_, now) ||
      is_past(newest_backup(found.time, round_.node.identity.member_id, round_.survey, told, now)))
    return Due::yes;
  const auto& captured = changes_.first;
  const bool is_met_by_another =
      captured && found.signature && found.signature->end.revision != 0 && found.time > captured->base_time;
  if (!captured || captured->need.empty() || is_met_by_another) return Due::no;
  const auto is_of_this_period = [&](const backup::Snapshot& each) { return !each.is_extra && !is_past(each.time); };
  return std::ranges::any_of(backup::of_history(stored, round_.history.name, now), is_of_this_period) ? Due::for_changes
                                                                                                      : Due::yes;
}

void BackupUpkeep::save_if_due(Executor& executor, const std::function<void()>& tell_others) {
  const auto& world = executor.world;
  auto& writer = open(executor);
  auto due = is_due(world, round_.shared);
  if (due == Due::no) return;
  executor.require(check_worth_saving(round_.survey));

  std::optional<cluster::Lock> lock;
  executor.housekeeping([&] {
    due = Due::no;
    if (!try_lock_backups(world, round_, lock)) return;
    store_->list_again();
    due = is_due(world, observe_shared(round_.client, round_.survey.cluster_id, round_.node.certificates));
  });
  if (due == Due::no) return;
  const bool is_extra = due == Due::for_changes;
  saved_ = backup::Snapshot{.time = world.clock.now() + 1, .history = round_.history.name, .is_extra = is_extra}.name();
  executor.run("save a snapshot in " + settings_.to, [&] {
    saved_.clear();
    if (is_extra && changes_.first) world.events.step("a snapshot is due, as " + changes_.first->need);
    // After a failure, a small file shows whether the store takes uploads, before etcd sends its whole database.
    writer.store_trust(executor, !note_.fault.empty());
    auto source = source_of_snapshot(round_);
    const auto snapshot =
        writer.save(executor, source, round_.survey, {is_extra, changes_.first ? changes_.first->auth : 0}).snapshot;
    newest = note_.newest = snapshot.time;
    note_.fault.clear();
    world.events.step(
        fmt::format("saved {} ({})", settings_.place_of(snapshot.name()), text::format_size(snapshot.size)));
    tell_others();
    lock.reset();
    catch_up(executor);
    const auto& captured = changes_.last;
    // As a failure this is tried ever more slowly, or one snapshot would follow another.
    if (!captured || captured->is_present || captured->revision == 0) return;
    throw Error(
        Exit::failed, ProblemId::changes_lost, "no changes can follow the new snapshot: " + captured->need,
        "have etcd keep its history for longer than a backup takes; or set etcd.local.backup.continuous to false");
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
