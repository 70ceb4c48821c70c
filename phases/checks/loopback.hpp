#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "lib/member/spec.hpp"
#include "phases/views/user_config.hpp"

/// Members on loopback, which no other host can reach, and the way out for them.
namespace etcdboot::phases {

/// Whether there are URLs, and none that leads to another host.
bool are_local(const net::Urls& urls);

/// A listed member's peer URL.
Findings check_listed_peer_urls(const etcd::Member& member);
/// What a node that is to join would advertise, and listen on.
Findings check_joiner_address(const member::Spec& member);
/// The cluster that another host is invited to at `endpoints`. `own` is this node's member, if it has one.
Findings check_invited_cluster(const cluster::Survey& survey, const std::optional<member::Spec>& own,
                               const net::Urls& endpoints);
/// What to do on a member that only its own host's clients can reach.
std::string advice_for_local_member();

/// `user`, and if that has `--advertise-address` for a member whose peer port is on loopback, the URL flags that move
/// it there. They lie in the command line, as if they had been typed.
UserConfig with_move_off_loopback(UserConfig user, const member::Spec& member, Diagnostics& diagnostics);

}  // namespace etcdboot::phases
