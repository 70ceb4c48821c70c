#pragma once

#include "phases/views/backups.hpp"
#include "phases/views/shared.hpp"

/// When to save a snapshot, which one to restore, and what a store says of a cluster.
namespace etcdboot::phases {

/// For a cluster that is about to be founded: the store is known to hold no snapshot.
Findings check_no_backups(const StoreView& store);
/// For a restored cluster that would save plain snapshots: the newest stored snapshot since its founding is plain too.
Findings check_were_plain(const StoreView& store, const backup::HistoryName& history);

/// The date of the cluster's newest snapshot, or 0. `found` is that of the newest that this node has just found in the
/// store, if it could look. The reports of the other members stand in for that, and tell of their own folders.
std::time_t newest_backup(std::optional<std::time_t> found, etcd::Id own_member, const cluster::Survey& survey,
                          const SharedView& shared, std::time_t now);
/// Whether the snapshot is from before a change of recipients, a revocation, or the end of a rotation. A signer that
/// has been revoked could date a forged snapshot after that one.
bool is_outdated(const NewestBackup& newest, const backup::Settings& settings, const cluster::Trust& trust);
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
Findings hint_at_old_versions(const SharedView& shared);

}  // namespace etcdboot::phases
