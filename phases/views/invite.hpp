#pragma once

#include "lib/cluster/invite.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// Reads the file, or standard input for `-`, and asks nobody. Returns nothing if no file is named.
std::optional<cluster::Invite> read_invite(const World& world, const std::string& typed);

/// Gets the node's keys from etcd, unless the invite has them already. It asks `endpoints`, or else those of the
/// invite, for up to `patience`. Throws if the invite has ended.
void open_invite(const World& world, cluster::Invite& invite, Duration patience = 3s, const net::Urls& endpoints = {});

/// Tells the user to delete the invite's file.
void note_used_invite(const World& world, const cluster::Invite& invite);

/// Reads the invite, and opens it.
std::optional<cluster::Invite> take_invite(const World& world, const std::string& typed);

}  // namespace etcdboot::phases
