#pragma once

#include "lib/cluster/history.hpp"
#include "lib/cluster/trust.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// What a member's database says of it, for a host that has no other record of the member.
struct VolumeView {
  /// Why the database cannot be read, or "".
  std::string damage = {};
  /// The cluster-wide config; or why the CA here does not vouch for it.
  std::string stored_config = {};
  std::string config_fault = {};
  /// The volume's record of trust if that is sound, and else the host's copy.
  cluster::Trust trust = {};
  cluster::Copy copy = {};
  /// The minor that the cluster worked at.
  flags::Release version = {};
  /// The peer URLs of the volume's member, and of the other members. They may be stale.
  net::Urls own_urls = {};
  net::Urls other_urls = {};
};

VolumeView observe_volume(const World& world, const member::Spec& member, const pki::Bundle& certificates);

}  // namespace etcdboot::phases
