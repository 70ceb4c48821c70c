#include "phases/checks/backups.hpp"

#include <fmt/core.h>

#include "lib/backup/retention.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/latest.hpp"

namespace etcdboot::phases {

Findings check_no_backups(const StoreView& store) {
  const auto bypass = "to start empty anyway, pass --ignore-preflight-errors=" + name_of(ProblemId::backups_exist);
  if (store.fault) {
    return {{ProblemId::backups_exist, store.place,
             "cannot tell whether the backup store holds an earlier cluster's snapshots: " + store.fault->what,
             (store.fault->fix.empty() ? "" : store.fault->fix + "; ") + bypass}};
  }
  if (store.snapshots.empty()) return {};
  return {
      {ProblemId::backups_exist, store.place,
       fmt::format("{} holds snapshots, the newest from {}, and this would found an empty cluster in place of the "
                   "cluster that saved them",
                   store.place, text::format_time(store.snapshots.back().time)),
       "on one node, run `etcdboot snapshot restore latest --config FILE`, and have the others join it; " + bypass}};
}

Findings check_were_plain(const StoreView& store, const backup::HistoryName& history) {
  auto own = store.snapshots;
  std::erase_if(own, [&](const backup::Snapshot& each) { return each.history.founding != history.founding; });
  if (own.empty() || !own.back().is_encrypted) return {};
  return {{ProblemId::backups_encrypted, store.place,
           "the newest snapshot in " + store.place + " is encrypted, and the restored config names no recipients",
           "give etcd.local.backup.recipients in --config; `recipients: []` turns encryption off"}};
}

std::time_t newest_backup(std::optional<std::time_t> found, etcd::Id own_member, const cluster::Survey& survey,
                          const SharedView& shared, std::time_t now) {
  if (!shared.backup || (found && !shared.backup->is_folder())) return found.value_or(0);
  const auto reported_by = [&](etcd::Id member) {
    const auto* report = shared.report_of(member);
    const bool counts = report != nullptr && report->backup.store == shared.backup->to &&
                        !backup::is_from_the_future(report->backup.newest, now);
    return counts ? report->backup.newest : 0;
  };
  auto newest = found.value_or(0);
  for (const auto& health : survey.members) {
    // The folder of a node that is down is out of reach, and this node's own look is fresher for what it has seen
    // itself.
    const auto reported = reported_by(health.member.id);
    if (!found || (health.is_healthy() && reported > reported_by(own_member))) newest = std::max(newest, reported);
  }
  return newest;
}

bool is_outdated(const NewestBackup& newest, const backup::Settings& settings, const cluster::Trust& trust) {
  const auto& signature = newest.signature;
  return signature &&
         (signature->recipients != cluster::tag_of(settings.recipients) || signature->ended < trust.count_ended());
}

bool seems_superseded(const std::vector<backup::Snapshot>& stored, const cluster::History& history,
                      const backup::Settings& settings, std::time_t now) {
  const auto own = backup::of_history(stored, history.name, now);
  const auto newest = own.empty() ? 0 : own.back().time;
  // With one snapshot each, two copies would answer each other for ever.
  return settings.keep.last > 1 && std::ranges::any_of(by_history(stored), [&](const StoredHistory& other) {
           return other.snapshots.front().time < now && may_have_taken_over(other, history, newest);
         });
}

Findings check_worth_saving(const cluster::Survey& survey) {
  const auto is_corrupt = [](const etcd::Alarm& alarm) { return alarm.type != etcd::Alarm::no_space; };
  if (first_where(survey.alarms, is_corrupt) == nullptr) return check_quorum(survey);
  return {{ProblemId::alarm, "CORRUPT",
           "under the CORRUPT alarm a snapshot may hold wrong data, and must not push the good ones out",
           "`etcdboot doctor` tells how to clear the alarm"}};
}

Findings check_backup_age(const backup::Settings& settings, std::time_t newest, std::time_t now) {
  const auto* fix = "save a snapshot now; `etcdboot timer enable` on each node keeps saving them";
  const auto* command = "etcdboot snapshot save";
  if (newest == 0)
    return {{ProblemId::backup_old, Severity::warning, settings.to,
             "no snapshot of this cluster is known in " + settings.to, fix, command}};
  // The two minutes allow for the timers' own period.
  const auto age = from_seconds(now - newest);
  if (age <= 2 * settings.every + 2min) return {};
  return {{ProblemId::backup_old, settings.to,
           fmt::format("the newest snapshot in {} is {} old, and one is due every {}", settings.to,
                       text::format_duration(age), text::format_duration(settings.every)),
           fix, command}};
}

Findings check_reported_backups(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report == nullptr || !health.is_healthy() || !shared.backup || report->backup.store != shared.backup->to ||
        report->backup.fault.empty())
      continue;
    const auto name = health.member.label();
    findings.push_back({ProblemId::backup_failed, name,
                        "the last backup on " + name + " failed: " + report->backup.fault,
                        "run `etcdboot maintain` there to see what to do"});
  }
  return findings;
}

Findings hint_at_old_versions(const SharedView& shared) {
  for (const auto& [id, report] : shared.reports) {
    if (!report || !shared.backup || report->backup.store != shared.backup->to || report->backup.versions_fault.empty())
      continue;
    return {{ProblemId::old_versions, shared.backup->to,
             shared.backup->to + " is versioned, and pruning frees nothing there: " + report->backup.versions_fault,
             "unless the bucket has a lifecycle rule for old versions, allow s3:ListBucketVersions and "
             "s3:DeleteObjectVersion"}};
  }
  return {};
}

}  // namespace etcdboot::phases
