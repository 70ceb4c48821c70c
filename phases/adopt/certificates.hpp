#pragma once

#include "lib/cluster/invite.hpp"
#include "phases/adopt/plan.hpp"
#include "phases/views/other_etcd.hpp"

/// From the other tool's certificates to those of the node. Nothing is written into that tool's folders.
namespace etcdboot::phases {

/// What there is to make the node's certificates from.
struct CertificateSources {
  std::string directory;
  OtherFiles theirs = {};
  /// From --ca-cert and --ca-key.
  pki::Pair named_ca = {};
  std::optional<cluster::Invite> invite = {};
};

/// What the node has, with the cluster's CA, any key of it that is at hand, and copies of the member's own pairs. It
/// has no CA if the cluster has none.
pki::Bundle gather_certificates(const World& world, const CertificateSources& sources);
/// The flags that have the member read those copies. A file from another CA stays where it is.
member::FlagChanges flags_for_copies(const CertificateSources& sources, const member::Spec& former,
                                     const pki::Bundle& gathered);
/// Completes the certificates, with a client by which the node gets into etcd when nobody is there to log in.
certs::TrialCertificates complete_certificates(const World& world, const CertificateSources& sources,
                                               const AdoptPlan& plan);

}  // namespace etcdboot::phases
