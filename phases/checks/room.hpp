#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "lib/etcd/metrics.hpp"
#include "phases/views/node.hpp"

/// Whether a database fits its quota, and its snapshot the disk.
namespace etcdboot::phases {

/// With this member's `quota-backend-bytes`, or etcd's default, a database of this size takes writes.
Findings check_quota(const member::Spec& member, std::uint64_t database_bytes);
/// By the member's metrics, or else by its flags if it is this node's. 0 if it has none, or neither tells.
std::uint64_t known_quota(etcd::Id member, const etcd::Metrics& metrics, const NodeView& node);
/// What a joiner is sent: the size of the leader's database, or 0 if no member tells.
std::uint64_t database_to_copy(const cluster::Survey& survey);
/// The backups folder, with this much `free`, has room for a snapshot of the database.
Findings check_snapshot_room(std::uint64_t database_bytes, std::uint64_t free);
/// A disk with this much `free` has room for the copy that a defragmentation writes. etcd crashes if it has not.
Findings check_defrag_room(const std::string& member, const etcd::Status& status, std::uint64_t free);

/// Nothing if the member has no quota, as a negative value says, or if it is known only when etcd starts.
std::optional<std::uint64_t> quota_of(const member::Spec& member);

}  // namespace etcdboot::phases
