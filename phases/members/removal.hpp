#pragma once

#include "phases/common/local.hpp"

namespace etcdboot::phases {

/// Removes a member under the lock, moving leadership first. It returns once a voter with quorum confirms that the
/// member is gone, and refuses if the rest would have none.
void take_member_out(Run& run, etcd::Client& client, const cluster::Survey& survey, const cluster::MemberHealth& seat);

}  // namespace etcdboot::phases
