#pragma once

#include "lib/certs/trust.hpp"
#include "lib/cluster/trust.hpp"
#include "phases/views/node.hpp"

/// What the record of trust says of this node's certificates and flags.
namespace etcdboot::phases {

/// What a node's config asks of certificates that only get new dates, or a new issuer.
pki::Needs renewal_needs(const NodeView& node);
/// The node's certificates as this record wants them, with the `answers` that another node has signed.
pki::Bundle certificates_under(const cluster::Trust& trust, const NodeView& node, std::time_t now,
                               const cluster::Leaves& answers = {});

/// None of a node's certificates is revoked, or comes from a CA that is being dropped.
Findings check_still_accepted(const pki::Bundle& certificates, const cluster::Trust& trust);
/// An invite does not take a member back to the CA that it has left, which may be dropped at any moment.
Findings check_does_not_go_back(const pki::Bundle& have, const pki::Bundle& next);
/// The member's flags put the node's revocation list into effect.
Findings check_list_is_read(const member::Spec& member, const flags::Release& release, const cluster::Trust& trust);
/// A warning if etcd of this release skips the list for gRPC, given a member with `listen-client-http-urls`.
Findings check_list_is_not_skipped(const std::string& member, const flags::Release& release);

/// Whether this node, with a CA key, gives one of its own certificates new dates in `next`.
bool dates_certificates(const NodeView& node, const pki::Bundle& next);

/// What writing `next` over the node's certificates does besides, worded to follow "would"; or nothing.
Strings side_effects_of_writing(const NodeView& node, const pki::Bundle& next);
/// The node as it is once `next` is written over its certificates.
NodeView with_certificates(NodeView node, pki::Bundle next);

}  // namespace etcdboot::phases
