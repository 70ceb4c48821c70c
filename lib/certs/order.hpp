#pragma once

#include "lib/cluster/trust.hpp"
#include "lib/net/url.hpp"
#include "lib/node/trust_files.hpp"
#include "lib/pki/bundle.hpp"

/// What goes into a node's certificates. Nothing here makes a key.
namespace etcdboot::certs {

/// What a node's certificates are to be made from.
struct CertificateOrder {
  pki::Bundle have = {};
  pki::Needs needs = {};
  /// The roles that stay as they are, whatever they lack.
  std::vector<pki::Role> skipped = {};
  /// The record of trust that the certificates must follow, if any, and the node's spare keys and certificates.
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

  /// Whether the certificates are known, and differ from `have`.
  bool differ_from(const pki::Bundle& have) const { return bundle != pki::Bundle() && bundle != have; }
};

/// `have` with the CA and the certificates that `offered` holds, and with its record of trust if that is newer. Throws
/// a preflight Error if `have` has another CA.
pki::Bundle with_offered(pki::Bundle have, const pki::Bundle& offered, const std::string& directory);
/// etcd knows a member that it found by SRV under its target's name, so the certificates need that name.
void add_target_names(pki::Needs& needs, const net::Urls& targets);

/// Whether the certificate has the host of each URL.
bool covers_hosts(const std::string& pem, const net::Urls& urls);
/// Whether this node's peer certificate has the host of each URL, or can be reissued with those hosts.
bool can_have_hosts(const pki::Bundle& certificates, const net::Urls& urls);

}  // namespace etcdboot::certs
