#pragma once

#include "lib/config/cursor.hpp"
#include "lib/config/types.hpp"

/// The section `etcd.local.backup`: its shape, and how layers of it merge. lib/backup judges its values.
namespace etcdboot::config {

void read_backup(const Cursor& backup, LocalEtcd& etcd);
/// Null if `etcd` has none.
doc::Value backup_to_value(const LocalEtcd& etcd);

bool has_backup(const LocalEtcd& etcd);
/// Lays the section of `high` over that of `low`.
void overlay_backup(LocalEtcd& low, const LocalEtcd& high);
/// Gives `etcd` the section of `source` in the place of its own.
void set_backup(LocalEtcd& etcd, const LocalEtcd& source);

}  // namespace etcdboot::config
