#pragma once

#include "lib/cluster/renewals.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/node/trust_files.hpp"

/// From the record of trust to one node's certificates.
namespace etcdboot::certs {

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

}  // namespace etcdboot::certs
