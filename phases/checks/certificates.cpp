#include "phases/checks/certificates.hpp"

#include <fmt/core.h>

#include "lib/pki/authorities.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/needs.hpp"

namespace etcdboot::phases {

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

std::vector<Role> roles_named(const Strings& words) {
  std::vector<Role> chosen;
  Strings names;
  for (const auto& each : pki::roles) {
    if (each.role == Role::ca) continue;
    names.emplace_back(each.name);
    if (words.empty() || contains(words, "all") || contains(words, each.name)) chosen.push_back(each.role);
  }
  for (const auto& word : words) {
    if (word != "all" && !contains(names, word))
      throw Error(Exit::invalid, text::quote(word) + " is not a certificate that can be renewed",
                  "name all, or some of " + text::join(names, ", "));
  }
  return chosen;
}

std::vector<Role> roles_ending_within(const pki::Bundle& have, std::vector<Role> roles, Duration period,
                                      std::time_t now) {
  std::erase_if(roles, [&](Role role) {
    const auto certificate = pki::Certificate::parse(have[role].certificate);
    return !certificate || certificate->not_after - now > period / 1s;
  });
  return roles;
}

std::vector<Role> roles_due(const pki::Bundle& have, std::time_t now) {
  auto roles = roles_named({});
  std::erase_if(roles, [&](Role role) {
    const auto certificate = pki::Certificate::parse(have[role].certificate);
    return !certificate || !pki::is_due(*certificate, now);
  });
  return roles;
}

bool can_renew_alike(const pki::Bundle& have, Role role) {
  const auto signer = pki::signer_of(have[Role::ca]);
  const auto certificate = pki::Certificate::parse(have[role].certificate);
  return signer.is_trusted() && certificate && certificate->is_issued_by(signer.links.front());
}

// The key stays, so that one rename renews the pair.
pki::Bundle renewed_with_ca_key(const pki::Bundle& have, const pki::Needs& needs, const std::vector<Role>& chosen,
                                std::time_t now, pki::ForbiddenSans lost_names) {
  if (have[Role::ca].key.empty()) {
    throw Error(Exit::preflight,
                "the CA key " + pki::key_path(needs.directory, Role::ca) +
                    " is not here, and no member that has it can be asked",
                "on a node that has it, run `etcdboot invite` with this node's name and addresses; then pass the file "
                "with --invite");
  }
  pki::Bundle renewed;
  try {
    for (const auto role : chosen) renewed[role] = {pki::renewed(have, role, needs, now, lost_names), have[role].key};
  } catch (const Error& error) {
    throw error.as(Exit::preflight);
  }
  return renewed;
}

pki::Bundle renewed_from_invite(const pki::Bundle& have, const pki::Needs& needs, const std::vector<Role>& chosen,
                                const cluster::Invite& invite, pki::ForbiddenSans lost_names) {
  const auto offered = with_offered(have, invite.certificates, needs.directory);
  pki::Bundle renewed;
  for (const auto role : chosen) {
    const auto old = pki::Certificate::first_in(have[role].certificate);
    const auto fresh = pki::Certificate::first_in(offered[role].certificate);
    auto lost = old.sans;
    std::erase_if(lost, [&](const std::string& san) { return fresh.covers(san); });
    if (!lost.empty() && lost_names == pki::ForbiddenSans::refuse) {
      throw Error(
          Exit::preflight,
          fmt::format("the invite is for {}, and its {} lacks this node's SAN {}", invite.name, pki::info(role).name,
                      text::join(lost, ", ")),
          std::string(
              role == Role::server || role == Role::peer
                  ? "make the invite with this node's name, and those among its addresses"
                  : "an invite's client certificates have no SANs, so renew only etcd-server and etcd-peer from it") +
              "; or pass --force to drop them");
    }
    renewed[role] = offered[role];
  }
  return renewed;
}

}  // namespace etcdboot::phases
