#pragma once

#include "phases/views/backups.hpp"
#include "phases/views/shared.hpp"

/// When to save a snapshot, which one to restore, and what a store says of a cluster.
namespace etcdboot::phases {

/// For a cluster that is about to be founded: the store is known to hold no snapshot.
Findings check_no_backups(const StoreView& store);
/// For a restored cluster that would save plain snapshots: the newest stored snapshot since its founding is plain too.
Findings check_were_plain(const StoreView& store, const backup::HistoryName& history);

/// The date of this history's newest snapshot among these, or 0.
std::time_t newest_of(const std::vector<backup::Snapshot>& snapshots, const backup::HistoryName& history,
                      std::time_t now);
/// The date of the newest snapshot that any member reports for the present store, or 0.
std::time_t newest_reported(const cluster::Survey& survey, const SharedView& shared, std::time_t now);
/// `newest` is the date of the newest snapshot that this node sees in the store.
bool is_backup_due(const backup::Settings& settings, std::time_t newest, const cluster::Survey& survey,
                   const SharedView& shared, std::time_t now);
/// Whether a copy of this history, as on a test host, has begun to save since its newest snapshot. Until it saves one
/// more, the store reads as if that copy had taken over.
bool seems_superseded(const std::vector<backup::Snapshot>& stored, const cluster::History& history,
                      const backup::Settings& settings, std::time_t now);
/// A snapshot of this cluster would be sound enough to push older snapshots out.
Findings check_worth_saving(const cluster::Survey& survey);
/// The newest snapshot is no older than two periods.
Findings check_backup_age(const backup::Settings& settings, std::time_t newest, std::time_t now);
/// No healthy node reports that its last backup has failed.
Findings check_reported_backups(const cluster::Survey& survey, const SharedView& shared);

}  // namespace etcdboot::phases
