#pragma once

#include "lib/cluster/invite.hpp"
#include "lib/node/journal.hpp"

namespace etcdboot::phases {

/// Certificates as they will be, made in memory so that they can be tried before any is written.
struct Certificates {
  pki::Bundle bundle = {};
  pki::Faults issued = {};
};

Certificates plan_certificates(const pki::Bundle& have, const pki::Needs& needs, std::time_t now,
                               const std::vector<pki::Role>& skipped = {});
/// `have` with a peer certificate that fits `needs`, where the CA key can make one. It is for asking the peers before
/// anything is written, and is thrown away.
pki::Bundle certificates_to_ask_with(const pki::Bundle& have, pki::Needs needs, std::time_t now);
/// `have` with the CA and the certificates that `offered` holds, and with its record of trust if that is newer. Throws
/// a preflight Error if `have` has another CA.
pki::Bundle with_offered(pki::Bundle have, const pki::Bundle& offered, const std::string& directory);
/// etcd knows a member that it found by SRV under its target's name, so the certificates need that name.
void add_target_names(pki::Needs& needs, const net::Urls& targets);

/// Whether the certificate has the host of each URL.
bool covers_hosts(const std::string& pem, const net::Urls& urls);
/// Whether this node's peer certificate has those hosts, or can be given them.
bool can_have_hosts(const pki::Bundle& certificates, const net::Urls& urls);

/// What to record before `next` is written over `have`.
node::ReplacedCertificates replaced_certificates(const pki::Bundle& have, const pki::Bundle& next);
/// What a rollback puts back. It is never one that has been renewed since, or one that would no longer work.
pki::Bundle certificates_to_put_back(const node::ReplacedCertificates& replaced, const pki::Bundle& on_disk,
                                     std::time_t now);

/// The roles that `certs renew` is to renew. Throws an invalid-input Error.
std::vector<pki::Role> roles_named(const Strings& words);
/// Those of `roles` whose own certificate ends within `period`; and all that are in the last third of their life.
std::vector<pki::Role> roles_ending_within(const pki::Bundle& have, std::vector<pki::Role> roles, Duration period,
                                           std::time_t now);
std::vector<pki::Role> roles_due(const pki::Bundle& have, std::time_t now);
/// Whether the CA key here is that of its issuer, so that a renewal changes nothing but its dates.
bool can_renew_alike(const pki::Bundle& have, pki::Role role);
/// Those alone, renewed. Both throw a preflight Error.
pki::Bundle renewed_with_ca_key(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                std::time_t now, bool may_drop_names);
pki::Bundle renewed_from_invite(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                const cluster::Invite& invite, bool may_drop_names);

}  // namespace etcdboot::phases
