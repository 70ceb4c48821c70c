#include "phases/adopt/certificates.hpp"

#include "lib/certs/keys.hpp"
#include "lib/etcd/client.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/target.hpp"

namespace etcdboot::phases {
namespace {

using pki::Role;

bool is_from(const pki::Pair& pair, const pki::Bundle& bundle) {
  return pki::key_matches(pair) && pki::is_signed_by(pair.certificate, bundle[Role::ca].certificate);
}

pki::Pair find_authority(const World& world, const CertificateSources& sources) {
  const auto& theirs = sources.theirs;
  const auto& named = sources.named_ca;
  pki::Pair authority{theirs.client_authority.empty() ? theirs.peer_authority : theirs.client_authority, named.key};
  if (authority.certificate.empty()) authority.certificate = named.certificate;
  if (!named.certificate.empty() && !pki::same_authority(authority.certificate, named.certificate))
    throw Error(Exit::invalid, "--ca-cert is not the CA that the member trusts", "leave it out");
  if (!named.key.empty() && !pki::can_sign(authority))
    throw Error(Exit::invalid, "--ca-key is not the unencrypted key of the cluster's CA",
                "name that key, with --ca-cert if the member has no CA; or leave it out");
  for (const auto& pem : authority.certificate.empty() ? Strings() : read_neighbours(world, theirs)) {
    if (authority.key.empty() && pki::is_key(pem) && pki::can_sign({authority.certificate, pem}))
      authority.key = pki::key_only(pem);
  }
  return authority;
}

// Without the CA's key, one of the member's own pairs stands in for each that is missing.
void fill_from_pairs(pki::Bundle& bundle, const std::vector<pki::Pair>& pairs) {
  for (const auto role : pki::leaf_roles) {
    const auto* fitting = first_where(pairs, [&](const pki::Pair& pair) {
      const auto certificate = pki::Certificate::first_in(pair.certificate);
      return is_from(pair, bundle) && (role == Role::server || certificate.client_auth) &&
             (certificate.server_auth || (role != Role::server && role != Role::peer));
    });
    if (fitting != nullptr && bundle[role].certificate.empty()) bundle[role] = *fitting;
  }
}

certs::TrialCertificates try_with(const World& world, const pki::Bundle& have, const AdoptPlan& plan) {
  certs::CertificateOrder order{have, plan.rendered.needs, {}, plan.view.trust};
  // They have served until now, whatever SAN a new one would get.
  for (const auto role : {Role::server, Role::peer}) {
    if (have[Role::ca].key.empty() && !have[role].certificate.empty()) order.skipped.push_back(role);
  }
  return certs::try_certificates(std::move(order), world.clock.now());
}

bool gets_in_alone(const World& world, const pki::Bundle& certificates, const AdoptPlan& plan) {
  auto login = node_login(world);
  auto network = world.network();
  network.login = &login;
  etcd::Client client(network, plan.view.former.local_endpoints(),
                      credentials_for(world, certificates, plan.rendered.member()).client);
  try {
    etcd::retrying(client, 3s, [&] { return client.get(cluster::config_key); });
    return true;
  } catch (const etcd::Failure& failure) {
    if (failure.cause() == etcd::Cause::denied) return false;
    if (failure.cause() == etcd::Cause::certificate && !certificates[Role::ca].key.empty()) return false;
    throw;
  }
}

}  // namespace

pki::Bundle gather_certificates(const World& world, const CertificateSources& sources) {
  const auto& theirs = sources.theirs;
  auto have = pki::load(world.files, sources.directory);
  if (sources.invite) have = certs::with_offered(have, sources.invite->certificates, sources.directory);
  pki::Bundle offered;
  offered[Role::ca] = find_authority(world, sources);
  if (offered[Role::ca].certificate.empty()) offered[Role::ca] = have[Role::ca];
  if (is_from(theirs.server, offered)) offered[Role::server] = theirs.server;
  if (is_from(theirs.peer, offered)) offered[Role::peer] = theirs.peer;
  if (!theirs.clients.empty() && offered[Role::ca].certificate.empty()) {
    throw Error(Exit::preflight, ProblemId::not_adoptable,
                "the member names no CA, and none beside its certificates has signed them",
                "name the CA with --ca-cert, and its key with --ca-key if you have that");
  }
  try {
    have = certs::with_offered(have, offered, sources.directory);
  } catch (const Error& error) {
    throw Error(Exit::preflight, ProblemId::not_adoptable, error.problems().front().what,
                "move those certificates away, or name another folder with --cert-dir");
  }
  if (have[Role::ca].key.empty()) fill_from_pairs(have, theirs.clients);
  return have;
}

member::FlagChanges flags_for_copies(const CertificateSources& sources, const member::Spec& former,
                                     const pki::Bundle& gathered) {
  const auto& theirs = sources.theirs;
  member::FlagChanges changes;
  const auto move = [&](const std::string& side, Role role, const pki::Pair& pair, const std::string& authority) {
    if (!pair.certificate.empty() && gathered[role] == pair) {
      changes.emplace_back(side + "cert-file", pki::certificate_path(sources.directory, role));
      changes.emplace_back(side + "key-file", pki::key_path(sources.directory, role));
    }
    if (former.settings().has(side + "trusted-ca-file") &&
        pki::pins_in(authority) == pki::pins_in(gathered[Role::ca].certificate))
      changes.emplace_back(side + "trusted-ca-file", pki::certificate_path(sources.directory, Role::ca));
  };
  move("", Role::server, theirs.server, theirs.client_authority);
  move("peer-", Role::peer, theirs.peer, theirs.peer_authority);
  return changes;
}

certs::TrialCertificates complete_certificates(const World& world, const CertificateSources& sources,
                                               const AdoptPlan& plan) {
  auto have = plan.view.node.certificates;
  auto trial = try_with(world, have, plan);
  if (gets_in_alone(world, trial.bundle, plan)) return trial;
  // etcd's authentication, or its allowed names, may let in a client that the host has already.
  for (const auto& pair : sources.theirs.clients) {
    if (!is_from(pair, trial.bundle)) continue;
    have[Role::healthcheck_client] = pair;
    trial = try_with(world, have, plan);
    if (gets_in_alone(world, trial.bundle, plan)) return trial;
  }
  throw Error(Exit::preflight, ProblemId::etcd_denied,
              "etcd would not let this node's own commands and its timer in, as no certificate here is that of a user "
              "with the root role",
              "put the line ETCDCTL_USER=root:PASSWORD into /etc/default/etcdboot, with mode 0600; or, where clients "
              "show certificates, give that role to the etcd user kube-etcd-healthcheck-client");
}

}  // namespace etcdboot::phases
