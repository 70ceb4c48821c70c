#include "lib/certs/renewal.hpp"

#include <fmt/core.h>

#include "lib/certs/order.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/store.hpp"
#include "lib/pki/validity.hpp"

namespace etcdboot::certs {

using pki::Role;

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

std::vector<Role> roles_expiring_within(const pki::Bundle& have, std::vector<Role> roles, Duration period,
                                        std::time_t now) {
  std::erase_if(roles, [&](Role role) {
    const auto certificate = pki::Certificate::parse(have[role].certificate);
    return !certificate || (certificate->not_before <= now && certificate->not_after - now > period / 1s);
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

}  // namespace etcdboot::certs
