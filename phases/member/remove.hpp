#pragma once

#include "lib/cluster/issued.hpp"
#include "phases/engine/executor.hpp"

namespace etcdboot::phases {

struct RemoveRequest {
  ClusterTarget target;
  Controls controls;
  std::string name_or_id;
  bool revokes = false;
};

struct RemoveReport {
  etcd::Member member;
  /// The serial numbers of the revoked certificates.
  Strings revoked = {};
};

RemoveReport remove_member(const World& world, const RemoveRequest& request);
/// Removes a member under the lock, moving leadership first. It returns once a voter with quorum confirms that the
/// member is gone, and refuses if the rest would have none. A removal is one call to etcd, and needs no journal.
/// `certificates` go on record under its name first, since afterwards nothing would tell which they are.
void take_member_out(Executor& executor, const etcd::Member& member, const cluster::IssuedList& certificates = {});

}  // namespace etcdboot::phases
