#include "lib/certs/order.hpp"

#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "lib/render/needs.hpp"

namespace etcdboot::certs {

using pki::Role;

pki::Bundle with_offered(pki::Bundle have, const pki::Bundle& offered, const std::string& directory) {
  auto& ca = have[pki::Role::ca];
  const auto& offered_ca = offered[pki::Role::ca];
  if (offered_ca.certificate.empty()) return have;
  const bool has_other_key = !ca.key.empty() && !pki::can_sign({offered_ca.certificate, ca.key});
  if (ca.certificate.empty() ? has_other_key : !pki::same_authority(ca.certificate, offered_ca.certificate)) {
    throw Error(Exit::preflight,
                "this host has another CA than the cluster's, in " + pki::certificate_path(directory, pki::Role::ca),
                "if it is left from an earlier cluster, `etcdboot reset --local` sets it aside");
  }
  if (ca.certificate.empty()) ca.certificate = offered_ca.certificate;
  if (ca.key.empty() && pki::can_sign({ca.certificate, offered_ca.key})) ca.key = offered_ca.key;
  for (const auto role : pki::leaf_roles) {
    const auto& pair = offered[role];
    if (pair.certificate.empty()) continue;
    if (!pki::is_signed_by(pair.certificate, ca.certificate)) {
      throw Error(Exit::preflight,
                  fmt::format("the invite's certificates come from the CA {}, which {} lacks",
                              text::quote(pki::Certificate::first_in(pair.certificate).issuer),
                              pki::certificate_path(directory, pki::Role::ca)),
                  "copy that file from the node that made the invite; if a member runs here, restart it then");
    }
    have[role] = pair;
  }
  const auto trust = cluster::verify_trust(offered.trust, have).trust;
  if (pki::is_revoked(offered[Role::peer].certificate, trust.revoked))
    throw Error(Exit::preflight, ProblemId::revoked, "the invite has been revoked",
                "make a new one with `etcdboot invite`");
  trust.copy_into(have);
  return have;
}

void add_target_names(pki::Needs& needs, const net::Urls& targets) {
  for (const auto& target : targets) {
    add_once(needs.peer_sans, render::as_san(target.host));
    add_once(needs.server_sans, render::as_san(target.host));
  }
}

bool covers_hosts(const std::string& pem, const net::Urls& urls) {
  const auto certificate = pki::Certificate::parse(pem);
  return certificate && std::all_of(urls.begin(), urls.end(),
                                    [&](const net::Url& url) { return certificate->covers(render::as_san(url.host)); });
}

bool can_have_hosts(const pki::Bundle& certificates, const net::Urls& urls) {
  return !certificates[Role::ca].key.empty() || covers_hosts(certificates[Role::peer].certificate, urls);
}

}  // namespace etcdboot::certs
