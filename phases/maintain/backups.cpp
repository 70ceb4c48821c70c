#include "phases/maintain/backups.hpp"

#include <fmt/core.h>

#include "lib/pki/crypto.hpp"
#include "phases/checks/backups.hpp"
#include "phases/snapshot/backup.hpp"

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

void back_up_if_due(Executor& executor, const BackupRound& round, cluster::BackupNote& note,
                    const std::function<void()>& tell_others) {
  const auto given = round.shared.backup;
  if (!given) return;
  const auto& settings = *given;
  const auto& world = executor.world;
  const auto& survey = round.survey;
  const auto& history = round.history.name;
  const auto store = open_backup_store(world, settings, executor.timeout());
  const auto is_due = [&](SharedView told) {
    const auto stored = store->list();
    note.newest = newest_of(stored, history, world.clock.now());
    if (seems_superseded(stored, round.history, settings, world.clock.now())) return true;
    told.reports.erase(round.node.identity.member_id);
    return is_backup_due(settings, note.newest, survey, told, world.clock.now());
  };
  if (!is_due(round.shared)) return;
  executor.require(check_worth_saving(survey));

  std::optional<cluster::Lock> lock;
  bool is_left_to_others = false;
  executor.housekeeping([&] {
    is_left_to_others = !try_lock_backups(world, round, lock) ||
                        !is_due(observe_shared(round.client, survey.cluster_id, round.node.certificates));
  });
  if (is_left_to_others) return;
  executor.run("save a snapshot in " + settings.to, [&] {
    auto source = source_of_snapshot(round);
    const auto saved = back_up(executor, source, *store, settings, history);
    note = {settings.to, saved.snapshot.time};
    world.events.step(
        fmt::format("saved {} ({})", settings.place_of(saved.snapshot.name()), text::format_size(saved.snapshot.size)));
    tell_others();
    if (round.may_prune) prune(executor, *store, settings, saved);
  });
}

}  // namespace etcdboot::phases
