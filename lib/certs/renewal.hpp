#pragma once

#include "lib/cluster/invite.hpp"
#include "lib/pki/bundle.hpp"

/// Which of a node's certificates are due, and their renewal.
namespace etcdboot::certs {

/// The roles that `certs renew` is to renew. Throws an invalid-input Error.
std::vector<pki::Role> roles_named(const Strings& words);
/// Those of `roles` whose own certificate expires within `period`.
std::vector<pki::Role> roles_expiring_within(const pki::Bundle& have, std::vector<pki::Role> roles, Duration period,
                                             std::time_t now);
/// The roles whose certificates are in the last third of their life.
std::vector<pki::Role> roles_due(const pki::Bundle& have, std::time_t now);
/// Whether the CA key here is that of the certificate's issuer, so that a renewal changes nothing but its dates.
bool can_renew_alike(const pki::Bundle& have, pki::Role role);
/// Returns only the `chosen` pairs, renewed. This function and the next throw a preflight Error if they cannot.
pki::Bundle renewed_with_ca_key(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                std::time_t now, pki::ForbiddenSans lost_names);
pki::Bundle renewed_from_invite(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                const cluster::Invite& invite, pki::ForbiddenSans lost_names);

}  // namespace etcdboot::certs
