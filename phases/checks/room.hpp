#pragma once

#include "lib/etcd/metrics.hpp"
#include "phases/apply/plan.hpp"
#include "phases/views/host.hpp"

/// Whether a database fits its quota, and its snapshot the disk.
namespace etcdboot::phases {

/// With this member's `quota-backend-bytes`, or etcd's default, a database of this size takes writes.
Findings check_quota(const member::Spec& member, std::uint64_t database_bytes);
/// By the member's metrics, or else by its flags if it is this node's. 0 if it has none, or neither tells.
std::uint64_t known_quota(etcd::Id member, const etcd::Metrics& metrics, const NodeView& node);
/// What a joiner is sent: the size of the leader's database, or 0 if no member tells.
std::uint64_t database_to_copy(const cluster::Survey& survey);
/// The new quota, and room for the snapshot that is saved before the image changes.
Findings check_room(const ChangePlan& plan, const RoomView& room);

}  // namespace etcdboot::phases
