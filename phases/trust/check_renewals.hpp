#pragma once

#include "phases/views/shared.hpp"

/// What a node without the CA key asks for, and what a node with it may sign.
namespace etcdboot::phases {

/// A request to renew these roles from their present CA. Roles from another CA than the first role's are left out.
cluster::Renewal renewal_of(const pki::Bundle& have, std::vector<pki::Role> roles);
/// A request for the certificates that this stage of a rotation replaces, from the CA that the stage asks for.
cluster::Renewal renewal_for_stage(const pki::Bundle& have, const cluster::Trust& trust);
/// What the node needs signed: for the stage, or because it is due; or else for the stage that comes next.
std::optional<cluster::Renewal> renewal_needed(const NodeView& node, const cluster::Trust& trust);
/// Whether a request that the node does not need is one of `certs renew`, which is still to be answered.
bool is_still_wanted(const cluster::Renewal& stored, const pki::Bundle& have);
/// The finding for a request that has been refused, or whose answer this node does not accept.
Finding describe_failed_renewal(const cluster::Renewal& stored);

/// The members that report the key of this CA, in use or as a spare.
Strings holders_of_key(const std::string& pin, const cluster::Survey& survey, const SharedView& shared);
/// A member without TLS shows no certificate. While it serves, the request's peer certificate counts as shown if that
/// is for the member's own host.
Strings standing_for_handshake(const cluster::Renewal& request, const cluster::MemberHealth& health);
/// `request` with the certificates, or with a refusal. `shown` are those that its member shows over fresh connections:
/// a signature alone could be that of any client, or of a member that was removed.
cluster::Renewal answered(cluster::Renewal request, const Strings& shown, const NodeView& signer,
                          const cluster::Trust& trust);

}  // namespace etcdboot::phases
