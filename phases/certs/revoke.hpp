#pragma once

#include "phases/engine/executor.hpp"
#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

struct RevokeRequest {
  ClusterTarget target;
  Controls controls;
  /// Files, names and serial numbers.
  Strings named;
};
struct RevokeReport {
  /// The serial numbers of all certificates that were named, including those revoked earlier.
  Strings serials = {};
  cluster::IssuedList certificates = {};
};
RevokeReport revoke_certificates(const World& world, const RevokeRequest& request);
/// Before the member is removed: refuses if its certificates could not be revoked then, and else returns them.
cluster::IssuedList prepare_revocation(Executor& executor, const etcd::Member& member);
/// Revokes `own`, and all else that is on record under the name of a member that has been removed.
RevokeReport revoke_former_member(Executor& executor, const etcd::Member& member, cluster::IssuedList own = {});

}  // namespace etcdboot::phases
