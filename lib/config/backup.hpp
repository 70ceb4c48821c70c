#pragma once

#include "lib/config/cursor.hpp"
#include "lib/config/types.hpp"

/// The section `etcd.local.backup`: its shape, and how its layers merge. lib/backup checks its values.
namespace etcdboot::config {

void read_backup(const Cursor& backup, LocalEtcd& etcd);
/// Null if `etcd` has no backup section.
doc::Value backup_to_value(const LocalEtcd& etcd);

Strings recipients_in(const LocalEtcd& etcd);
bool has_backup(const LocalEtcd& etcd);
/// Overrides the backup section of `low` with the fields that `high` sets.
void overlay_backup(LocalEtcd& low, const LocalEtcd& high);
/// Replaces the backup section of `etcd` with that of `source`.
void set_backup(LocalEtcd& etcd, const LocalEtcd& source);

}  // namespace etcdboot::config
