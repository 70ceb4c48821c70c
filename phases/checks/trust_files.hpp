#pragma once

#include "lib/cluster/trust.hpp"
#include "phases/views/node.hpp"

/// From the record of trust to one node's certificates.
namespace etcdboot::phases {

/// What a node's config asks of certificates that only get new dates, or a new issuer.
pki::Needs renewal_needs(const NodeView& node);
/// The key in use or among the spares that belongs to the first of these CAs that has one here, or "".
std::string key_for(const std::string& authorities, const pki::Bundle& have, const node::Spares& spares);

/// `have` as the record asks it to be, as far as this node can get with its own keys and the `answers` to its request.
/// The certificates, the CA key and the first CA in the file switch together, as kubeadm needs; and no CA is dropped
/// that one of them still comes from.
pki::Bundle with_trust(pki::Bundle have, const cluster::Trust& trust, const node::Spares& spares,
                       const cluster::Leaves& answers, const pki::Needs& needs, std::time_t now);
/// `have` with the record's bridge after its server certificate while that stage lasts, and else without it.
pki::Bundle with_bridge(pki::Bundle have, const cluster::Trust& trust);

/// What must restart once `next` is written over `have`.
node::RestartDue restart_for(const pki::Bundle& have, const pki::Bundle& next);

/// None of a node's certificates is revoked, or comes from a CA that is being dropped.
Findings check_still_accepted(const pki::Bundle& certificates, const cluster::Trust& trust);
/// An invite does not take a member back to the CA that it has left, which may be dropped at any moment.
Findings check_does_not_go_back(const pki::Bundle& have, const pki::Bundle& next);
/// The member's flags put the node's revocation list into effect.
Findings check_list_is_read(const member::Spec& member, const flags::Release& release, const cluster::Trust& trust);
/// A warning if etcd of this release skips the list for gRPC, given a member with `listen-client-http-urls`.
Findings check_list_is_not_skipped(const std::string& member, const flags::Release& release);

/// What writing `next` over the node's certificates does besides, worded to follow "would"; or nothing.
Strings side_effects_of_writing(const NodeView& node, const pki::Bundle& next);
/// The node as it is once `next` is written over its certificates.
NodeView with_certificates(NodeView node, pki::Bundle next);

}  // namespace etcdboot::phases
