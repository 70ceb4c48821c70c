#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/diag/finding.hpp"
#include "lib/member/spec.hpp"
#include "phases/views/world.hpp"

/// Members on loopback, which no other host can reach, and how to move them off it.
namespace etcdboot::phases {

/// Whether there are URLs, and none that leads to another host.
bool are_local(const net::Urls& urls);
/// No peer URL of this listed member is on loopback.
Findings check_listed_peer_urls(const etcd::Member& member);
/// A node that is to join would neither advertise its peer port on loopback, nor listen only there.
Findings check_joiner_address(const member::Spec& member);
/// Another host can reach the cluster that it is invited to at `endpoints`. `own` is this node's member, if any.
Findings check_invited_cluster(const cluster::Survey& survey, const std::optional<member::Spec>& own,
                               const net::Urls& endpoints);
/// What to do on a member that only its own host's clients can reach.
std::string advice_for_local_member();

/// If `user` has `--advertise-address` for a member whose peer port is on loopback, adds the URL flags that move the
/// member to that address. They are added to the command line, as if they had been typed.
UserConfig with_move_off_loopback(UserConfig user, const member::Spec& member, Diagnostics& diagnostics);

}  // namespace etcdboot::phases
