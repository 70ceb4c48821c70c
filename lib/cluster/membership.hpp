#pragma once

#include <string>

#include "lib/cluster/survey.hpp"

/// The rules for changing who is in a cluster, and who leads it. The caller holds the lock.
namespace etcdboot::cluster {

/// The member with this name or id. Throws an Error that lists the members if there is not exactly one.
const MemberHealth& find_member(const Survey& survey, const std::string& name_or_id);

/// Throws a preflight Error if the rest would have no quorum without this member.
void check_removal(const Survey& survey, const MemberHealth& seat);

/// If `member` leads and another voter is healthy, hands leadership over, and returns the new leader's name.
std::string step_down(const etcd::Client& client, const Survey& survey, etcd::Id member);

/// Returns only once a voter with quorum confirms that the member is gone. Point `client` at the other voters first.
void remove_member(etcd::Client& client, etcd::Id member, Duration patience);

/// Sets a member's peer URLs, and confirms them likewise.
void update_peer_urls(etcd::Client& client, etcd::Id member, const net::Urls& urls, Duration patience);

/// Why a member of version `wanted` cannot run in this cluster, in place of `member` or besides the others; or "".
std::string version_fault(const Survey& survey, const flags::Version& wanted, etcd::Id member);

}  // namespace etcdboot::cluster
