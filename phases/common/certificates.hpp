#pragma once

#include "lib/cluster/invite.hpp"
#include "lib/manifest/manifest.hpp"
#include "lib/pki/bundle.hpp"
#include "phases/run.hpp"

namespace etcdboot::phases {

/// Certificates as they will be, made in memory so that they can be tried before any is written.
struct Certificates {
  pki::Bundle bundle;
  pki::Faults issued;
};

Certificates prepare_certificates(const pki::Bundle& have, const pki::Needs& needs,
                                  const std::vector<pki::Role>& skipped = {});
/// Writes one of them, or all, and says what became of each.
void write_certificate(const Run& run, const std::string& directory, const Certificates& certificates, pki::Role role);
void write_certificates(const Run& run, const std::string& directory, const Certificates& certificates);

/// The file that `--invite` names.
cluster::Invite read_invite(const Run& run);
/// `have` with the CA and the certificates that `offered` holds. Throws a preflight Error if `have` has another CA.
pki::Bundle take_over(pki::Bundle have, const pki::Bundle& offered, const std::string& directory);

/// A member's certificates for these needs, from those on disk and from `--invite`. Throws a preflight Error.
Certificates member_certificates(const Run& run, const pki::Needs& needs);

/// With `discovery-srv`, the records; and the target among them that is this node.
net::Urls srv_records(const flags::Settings& settings);
net::Urls own_targets(const net::Urls& records, const net::Urls& own_peer_urls);
/// etcd knows a member that it found by SRV under its target's name, so the certificates need that name.
void add_target_names(pki::Needs& needs, const net::Urls& targets);
/// Whether the member has a peer URL that leads to the same address and port as one of the manifest's.
bool shares_peer_url(const etcd::Member& member, const manifest::Manifest& manifest);

}  // namespace etcdboot::phases
