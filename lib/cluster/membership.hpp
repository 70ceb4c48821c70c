#pragma once

#include <string>

#include "lib/cluster/survey.hpp"

/// Changing who is in a cluster, and who leads it. The caller holds the lock.
namespace etcdboot::cluster {

/// If `member` leads and another voter is healthy, hands leadership over, and returns the new leader's name.
std::string step_down(const etcd::Client& client, const Survey& survey, etcd::Id member);

/// Returns only once a voter with quorum confirms that the member is gone. Point `client` at the other voters first.
void remove_member(etcd::Client& client, etcd::Id member, Duration patience);

/// A client for the leader alone, if that can be found among `members` or the endpoints of `client`; else for all of
/// those. A follower forwards a promotion without the certificate's user, which fails with authentication on.
etcd::Client client_of_leader(etcd::Client& client, const etcd::MemberList& members);

/// Sets a member's peer URLs, unless it has them or is gone.
void update_peer_urls(etcd::Client& client, etcd::Id member, const net::Urls& urls, Duration patience);

}  // namespace etcdboot::cluster
