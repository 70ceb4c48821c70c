#pragma once

#include "lib/diag/events.hpp"
#include "lib/etcd/client.hpp"

/// An alarm outlives the member that it names, and comes back with a snapshot. Each call throws a Failure.
namespace etcdboot::cluster {

/// Clears the alarms of members that a quorum no longer lists, and returns whether there were any. An alarm that names
/// no member stays: etcd raises it when it cannot tell whose data is wrong.
bool clear_stale_alarms(const etcd::Client& client, Events& events, Duration patience);
/// For a cluster that has just been restored or recovered.
void clear_all_alarms(const etcd::Client& client, Events& events, Duration patience);

}  // namespace etcdboot::cluster
