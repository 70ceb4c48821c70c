#include "lib/pki/bundle.hpp"

#include <fmt/core.h>

#include <future>

#include "lib/diag/error.hpp"
#include "lib/net/ip.hpp"
#include "lib/pki/chain.hpp"
#include "lib/pki/issue.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::pki {
namespace {

bool serves(Role role) { return role == Role::server || role == Role::peer; }

const Strings& needed_sans(Role role, const Needs& needs) {
  static const Strings none;
  return role == Role::server ? needs.server_sans : role == Role::peer ? needs.peer_sans : none;
}

std::string stem(Role role, const Needs& needs) { return path::join(needs.directory, info(role).file); }

Error ca_has_expired(const Certificate& authority, const Needs& needs) {
  return Error(fmt::format("the CA {} in {}.crt expired on {}", text::quote(authority.subject), stem(Role::ca, needs),
                           text::format_time(authority.not_after)),
               std::string("check this host's clock; if it is right, ") + advice_on_expiring_ca);
}

// Returns the chain of the CA that signs, which has no links if the key is not here.
Chain check_authority(const Pair& pair, const Needs& needs, std::time_t now) {
  const auto file = stem(Role::ca, needs);
  auto all = Certificate::parse_all(pair.certificate);
  std::erase_if(all, [](const Certificate& each) { return !each.is_ca; });
  if (all.empty()) {
    throw Error(file + ".crt is not a CA certificate in PEM format", "put the cluster's CA back");
  }
  auto signer = signer_of(pair);
  if (!pair.key.empty() && signer.links.empty()) {
    throw Error(file + ".key is not the unencrypted key of a CA in " + file + ".crt",
                "put the right key back, or add this key's CA to the file");
  }
  if (const auto last = std::ranges::max(all, {}, &Certificate::not_after); last.has_expired(now))
    throw ca_has_expired(last, needs);
  return signer;
}

// Go requires every CA in a chain to allow the extended key usage for which the certificate is used.
std::string missing_key_usage(const Certificate& certificate, Role role) {
  if (role != Role::server && !certificate.client_auth) return "clientAuth";
  return serves(role) && !certificate.server_auth ? "serverAuth" : "";
}

// Such as: the SAN a.example, but the CA "CN=x" permits only b.example. `sans` are some that `chain` forbids.
std::string describe_forbidden(const Strings& sans, const Chain& chain) {
  const auto& authority = *chain.forbidding(sans.front());
  Strings parts;
  if (!authority.permitted.empty()) parts.push_back("permits only " + text::join(authority.permitted, ", "));
  if (!authority.excluded.empty()) parts.push_back("excludes " + text::join(authority.excluded, ", "));
  return fmt::format("the SAN {}, but the CA {} {}", text::join(sans, ", "), text::quote(authority.subject),
                     text::join(parts, ", and "));
}

Strings forbidden_among(Strings sans, const Chain& chain) {
  std::erase_if(sans, [&](const std::string& san) { return chain.forbidding(san) == nullptr; });
  return sans;
}

Strings permitted_among(Strings sans, const Chain& chain) {
  std::erase_if(sans, [&](const std::string& san) { return chain.forbidding(san) != nullptr; });
  return sans;
}

// Throws unless `signer` can issue a certificate that does this role's work.
void check_signer(const Chain& signer, Role role, const Needs& needs, std::time_t now) {
  if (const auto* expired = signer.expired(now)) throw ca_has_expired(*expired, needs);
  for (const auto& link : signer.links) {
    if (const auto use = missing_key_usage(link, role); !use.empty()) {
      throw Error(fmt::format("{}.crt needs {}, which the extended key usage of the CA {} does not allow",
                              stem(role, needs), use, text::quote(link.subject)),
                  "use a CA that allows both serverAuth and clientAuth");
    }
  }
  const auto forbidden = forbidden_among(needed_sans(role, needs), signer);
  if (forbidden.empty()) return;
  throw Error(stem(role, needs) + ".crt needs " + describe_forbidden(forbidden, signer),
              "use a CA whose name constraints permit the SAN; or take the SAN out of this node's URLs and SANs, where "
              "listen-client-urls has 127.0.0.1 unless it is set");
}

Signer signer_for(Role role, const Pair& authority, const Needs& needs, std::time_t now) {
  Signer signer{check_authority(authority, needs, now), authority.key};
  check_signer(signer.chain, role, needs, now);
  return signer;
}

// Catches the constraints that can be checked only on a finished certificate, such as those on its subject.
void check_issued(const std::string& certificate, Role role, const Pair& authority, const Needs& needs) {
  const auto fault = verify_fault(certificate, authority.certificate);
  if (fault.empty()) return;
  throw Error(fmt::format("a new {}.crt would not be valid under its CA: {}", stem(role, needs), fault),
              "use a CA without that constraint; or have the certificates issued elsewhere, and put them here");
}

Error from_another_ca(Role role, const Needs& needs) {
  return Error(fmt::format("{}.crt is not signed by the CA {}.crt", stem(role, needs), stem(Role::ca, needs)),
               "put its CA into that file, and any intermediate after the certificate; or move the certificate and its "
               "key away to have new ones made");
}

std::string chain_fault(Role role, const Chain& chain, const Bundle& have, std::time_t now) {
  const auto& leaf = chain.links.front();
  const auto about = [&](const Certificate& link) {
    return &link == &leaf ? "" : "comes from the CA " + text::quote(link.subject) + ", which ";
  };
  if (const auto* link = chain.expired(now)) return about(*link) + "expired on " + text::format_time(link->not_after);
  for (std::size_t i = 0; i < chain.checked; ++i) {
    if (const auto use = missing_key_usage(chain.links[i], role); !use.empty())
      return about(chain.links[i]) + "lacks " + use;
  }
  const auto fault = verify_fault(have[role].certificate, have[Role::ca].certificate);
  if (fault.empty()) return "";
  const auto forbidden = forbidden_among(leaf.sans, chain);
  if (forbidden.empty()) return "is not valid under its CA: " + fault;
  return "has " + describe_forbidden(forbidden, chain);
}

// Why a leaf must be issued, or "".
std::string leaf_fault(Role role, const Bundle& have, const Needs& needs, const Chain& signer, std::time_t now) {
  const auto& pair = have[role];
  if (pair.certificate.empty()) return is_missing;
  const auto chain = chain_of(pair.certificate, have[Role::ca].certificate);
  if (chain.links.empty()) return "is not a certificate in PEM format";
  if (!chain.is_trusted()) throw from_another_ca(role, needs);
  if (!key_matches(pair)) return pair.key.empty() ? "has no key" : "does not match its key";
  if (auto fault = chain_fault(role, chain, have, now); !fault.empty()) return fault;
  auto missing = needed_sans(role, needs);
  const auto& name = needs.node_name;
  if (serves(role) && signer.is_trusted() && net::is_host_name(name) && signer.forbidding(name) == nullptr)
    add_once(missing, name);
  std::erase_if(missing, [&](const std::string& host) { return chain.links.front().covers(host); });
  return missing.empty() ? "" : "lacks the SAN " + text::join(missing, ", ");
}

// A reissued certificate keeps its SANs, since some client may rely on each. One SAN that the CA does not permit would
// void the whole certificate.
Subject subject_for(Role role, const Pair& old, const Needs& needs, const Chain& signer) {
  auto sans = sans_to_issue(role, needs);
  const auto before = Certificate::first_in(old.certificate);
  append(sans, before.sans);
  const auto name = role == Role::peer && contains(needs.peer_names, before.common_name) ? before.common_name
                    : serves(role)                                                       ? needs.node_name
                                                                                         : info(role).common_name;
  return {name, "", permitted_among(text::distinct(sans), signer), serves(role)};
}

}  // namespace

Strings names_of(const std::vector<Role>& chosen) {
  Strings names;
  for (const auto role : chosen) names.emplace_back(info(role).name);
  return names;
}

Strings sans_to_issue(Role role, const Needs& needs) {
  if (!serves(role)) return {};
  Strings sans{"localhost"};
  if (net::is_host_name(needs.node_name)) sans.push_back(needs.node_name);
  append(sans, needed_sans(role, needs));
  append(sans, {"127.0.0.1", "::1"});
  return text::distinct(sans);
}

Faults find_faults(const Bundle& have, const Needs& needs, std::time_t now, const std::vector<Role>& skipped) {
  Faults faults;
  Chain signer;
  const auto ca_file = stem(Role::ca, needs);
  if (!have[Role::ca].certificate.empty()) {
    signer = check_authority(have[Role::ca], needs, now);
  } else if (const auto* leaf =
                 first_where(roles, [&](const RoleInfo& each) { return !have[each.role].certificate.empty(); })) {
    throw Error(fmt::format("the CA {}.crt is missing, but {}.crt is there", ca_file, stem(leaf->role, needs)),
                "put the CA back, or move the old certificates away; `etcdboot reset --local` does that");
  } else if (contains(skipped, Role::ca)) {
    throw Error("the CA " + ca_file + ".crt is missing",
                "copy it here, or make one with `etcdboot init phase certs etcd-ca`");
  } else if (!have[Role::ca].key.empty() && !is_key(have[Role::ca].key)) {
    throw Error(ca_file + ".key is not an unencrypted key in PEM format",
                "put the right key there, or move this one away");
  } else {
    faults[Role::ca] = is_missing;
  }
  Diagnostics refusals;
  for (const auto& each : roles) {
    const auto fault =
        each.role == Role::ca || contains(skipped, each.role) ? "" : leaf_fault(each.role, have, needs, signer, now);
    if (fault.empty()) continue;
    faults[each.role] = fault;
    check_signer(signer, each.role, needs, now);
    if (signer.is_trusted() || faults.contains(Role::ca)) continue;
    refusals.refuse(
        {},
        fmt::format("{}.crt {}, and the CA key {}.key is not here to issue it", stem(each.role, needs), fault, ca_file),
        "on a node that has the CA key, run `etcdboot invite` with this node's name, addresses and config");
  }
  refusals.raise(Exit::failed);
  return faults;
}

Bundle repair(const Bundle& have, const Needs& needs, const Faults& faults, std::time_t now) {
  auto bundle = have;
  const auto launch = needs.algorithm.starts_with("RSA") ? std::launch::async : std::launch::deferred;
  std::map<Role, std::future<std::string>> keys;
  for (const auto& [role, reason] : faults) {
    if (!is_key(have[role].key)) keys[role] = std::async(launch, make_key, needs.algorithm);
  }
  auto signer = faults.empty() ? Signer() : Signer::of(have[Role::ca]);
  const bool had_signer = signer.chain.is_trusted();
  for (const auto& [role, reason] : faults) {
    auto& pair = bundle[role];
    if (keys.contains(role)) pair.key = keys[role].get();
    if (role == Role::ca) {
      pair.certificate = make_authority(pair.key, now, needs.ca_validity);
      signer = Signer::of(pair);
    } else {
      pair.certificate =
          issue(subject_for(role, have[role], needs, signer.chain), pair.key, signer, now, needs.validity);
    }
    if (had_signer) check_issued(pair.certificate, role, bundle[Role::ca], needs);
  }
  return bundle;
}

std::string renewed(const Bundle& have, Role role, const Needs& needs, std::time_t now, ForbiddenSans forbidden_sans) {
  const auto& pair = have[role];
  const auto& ca = have[Role::ca];
  const auto signer = signer_for(role, ca, needs, now);
  if (!key_matches(pair)) {
    throw Error(stem(role, needs) + ".crt is missing, or does not fit its key",
                "`etcdboot apply` or `etcdboot init phase certs all` makes a new one");
  }
  const auto chain = chain_of(pair.certificate, ca.certificate);
  if (!chain.is_trusted()) throw from_another_ca(role, needs);
  const auto& old = chain.links.front();
  const auto forbidden = forbidden_among(old.sans, signer.chain);
  if (!forbidden.empty() && forbidden_sans == ForbiddenSans::refuse) {
    throw Error(stem(role, needs) + ".crt has " + describe_forbidden(forbidden, signer.chain),
                "use a CA whose name constraints permit the SAN; or, if nothing reaches etcd that way, pass --force to "
                "drop the SAN");
  }
  const Subject narrowed{old.common_name, "", permitted_among(old.sans, signer.chain), old.server_auth};
  auto certificate = forbidden.empty() ? renew(pair.certificate, signer, now, needs.validity)
                                       : issue(narrowed, pair.key, signer, now, needs.validity);
  check_issued(certificate, role, ca, needs);
  return certificate;
}

std::string renewed_without_key(const std::string& certificate, Role role, const Pair& authority, const Needs& needs,
                                std::time_t now) {
  const auto signer = signer_for(role, authority, needs, now);
  const auto forbidden = forbidden_among(Certificate::first_in(certificate).sans, signer.chain);
  if (!forbidden.empty()) {
    throw Error(std::string(info(role).name) + " has " + describe_forbidden(forbidden, signer.chain),
                "use a CA whose name constraints permit the SAN");
  }
  auto fresh = renew(certificate, signer, now, needs.validity);
  check_issued(fresh, role, authority, needs);
  return fresh;
}

Pair new_client(const std::string& name, NameAs name_as, const Pair& authority, const Needs& needs, std::time_t now) {
  const auto signer = signer_for(Role::healthcheck_client, authority, needs, now);
  Pair pair{"", make_key(needs.algorithm)};
  pair.certificate =
      issue(name_as == NameAs::common_name ? Subject{name} : Subject{"", name}, pair.key, signer, now, needs.validity);
  if (const auto fault = verify_fault(pair.certificate, authority.certificate); !fault.empty())
    throw Error("a certificate for " + name + " would not be valid under the CA: " + fault, "choose another name");
  return pair;
}

}  // namespace etcdboot::pki
