#pragma once

#include "lib/pki/certificate.hpp"
#include "lib/supervisor/foreign/other_etcd.hpp"
#include "phases/views/world.hpp"

/// Another tool's etcd on this host, and the certificates that it uses.
namespace etcdboot::phases {

using supervisor::OtherEtcd;

/// Whether the node has a member, or is at work on one; but not on one that it adopts.
bool has_own_member(const World& world);
/// None on a node that has a member of its own.
std::vector<OtherEtcd> observe_other_etcds(const World& world);

/// All in PEM, and empty where the member has no such file.
struct OtherFiles {
  pki::Pair server = {};
  pki::Pair peer = {};
  /// The CA files of the two ports. Where a port has none, it is the file beside its certificate that has signed that.
  std::string client_authority = {};
  std::string peer_authority = {};
  /// The pairs that may serve as a client, the likeliest first.
  std::vector<pki::Pair> clients = {};
  /// The folders of the files that the flags name.
  Strings folders = {};
};
OtherFiles observe_other_files(const World& world, const OtherEtcd& other, const member::Spec& member);
/// The small files in those folders.
Strings read_neighbours(const World& world, const OtherFiles& files);
/// How to reach its client port. What `given` has goes first.
net::Tls client_for(const OtherFiles& files, const std::optional<net::Tls>& given, std::time_t now);

}  // namespace etcdboot::phases
