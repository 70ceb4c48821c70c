#include "lib/certs/rollback.hpp"

#include "lib/cluster/trust.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"

namespace etcdboot::certs {

node::ReplacedCertificates replaced_certificates(const pki::Bundle& have, const pki::Bundle& next) {
  node::ReplacedCertificates replaced;
  for (const auto role : pki::leaf_roles) {
    if (have[role] == next[role]) continue;
    replaced.old[role] = have[role];
    replaced.written[role] = next[role].certificate;
  }
  return replaced;
}

pki::Bundle certificates_to_put_back(const node::ReplacedCertificates& replaced, const pki::Bundle& on_disk,
                                     std::time_t now) {
  const auto trust = cluster::own_trust(on_disk);
  pki::Bundle back;
  for (const auto& [role, written] : replaced.written) {
    const auto& old = replaced.old[role];
    const auto certificate = pki::Certificate::parse(old.certificate);
    if (on_disk[role].certificate == written && certificate && !certificate->has_expired(now) &&
        pki::key_matches(old) && !trust.must_replace(old.certificate) &&
        !pki::is_revoked(old.certificate, trust.revoked))
      back[role] = old;
  }
  return back;
}

}  // namespace etcdboot::certs
