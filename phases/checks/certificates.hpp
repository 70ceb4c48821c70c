#pragma once

#include "lib/cluster/invite.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/node/journal.hpp"
#include "lib/node/trust_files.hpp"

namespace etcdboot::phases {

/// What a node's certificates are to be made from.
struct CertificateOrder {
  pki::Bundle have = {};
  pki::Needs needs = {};
  /// The roles that stay as they are, whatever they lack.
  std::vector<pki::Role> skipped = {};
  /// The record of trust that they are to follow, if any, and the node's spare keys and certificates.
  std::optional<cluster::Trust> trust = {};
  node::Spares spares = {};
};

/// Certificates as they will be, but with throw-away keys where they need new ones. Checks and plans use them, and they
/// are never written.
struct TrialCertificates {
  pki::Bundle bundle = {};
  /// The roles that are to be issued, each with the reason.
  pki::Faults issued = {};
  CertificateOrder order = {};

  /// Whether they are known, and differ from `have`.
  bool differ_from(const pki::Bundle& have) const { return bundle != pki::Bundle() && bundle != have; }
};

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
/// Those of `roles` whose own certificate expires within `period`; and all that are in the last third of their life.
std::vector<pki::Role> roles_ending_within(const pki::Bundle& have, std::vector<pki::Role> roles, Duration period,
                                           std::time_t now);
std::vector<pki::Role> roles_due(const pki::Bundle& have, std::time_t now);
/// Whether the CA key here is that of its issuer, so that a renewal changes nothing but its dates.
bool can_renew_alike(const pki::Bundle& have, pki::Role role);
/// The `chosen` pairs alone, renewed. Both functions throw a preflight Error.
pki::Bundle renewed_with_ca_key(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                std::time_t now, pki::ForbiddenSans lost_names);
pki::Bundle renewed_from_invite(const pki::Bundle& have, const pki::Needs& needs, const std::vector<pki::Role>& chosen,
                                const cluster::Invite& invite, pki::ForbiddenSans lost_names);

}  // namespace etcdboot::phases
