#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/views/credentials.hpp"

namespace etcdboot::phases {

/// Whether a member takes certificates, by fresh handshakes. etcd reads its CA files only as it starts, so what they
/// hold now tells nothing.
struct MemberTrust {
  std::string member;
  Fact accepts = {};
  /// The port that refused or did not answer, and how.
  std::string fault = {};
};

/// Shows `client` to each member's client ports and `peer` to its peer ports; an empty pair is not tried. This node's
/// member is left out while it is down.
std::vector<MemberTrust> observe_trust(const World& world, const NodeView& node, const cluster::Survey& survey,
                                       const pki::Pair& client, const pki::Pair& peer);
/// As above, with these credentials. Where they verify servers, each member's own certificate must pass too.
std::vector<MemberTrust> observe_trust(const World& world, const NodeView& node, const cluster::Survey& survey,
                                       const Credentials& credentials);
/// The certificates that a member shows on its ports over fresh connections, in PEM; none if it is silent.
Strings observe_shown(const World& world, const cluster::MemberHealth& health, const Credentials& credentials);

}  // namespace etcdboot::phases
