#include "lib/pki/bundle.hpp"

#include <fmt/core.h>

#include <future>

#include "lib/diag/error.hpp"
#include "lib/net/ip.hpp"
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

void check_authority(const Bundle& have, const Needs& needs, std::time_t now) {
  const auto& pair = have[Role::ca];
  const auto file = stem(Role::ca, needs);
  const auto ca = Certificate::parse(pair.certificate);
  const auto* const fix = "put the cluster's CA back; etcdboot never replaces one";
  if (!ca || !ca->is_ca) throw Error(file + ".crt is not a CA certificate in PEM format", fix);
  if (!pair.key.empty() && !key_matches(pair))
    throw Error(file + ".key is not the unencrypted key of " + file + ".crt", fix);
  if (ca->has_expired(now)) {
    throw Error(fmt::format("the CA {}.crt expired on {}", file, text::format_time(ca->not_after)),
                "check this host's clock; etcdboot never replaces a CA");
  }
}

// Why a leaf must be issued, or "".
std::string leaf_fault(Role role, const Bundle& have, const Needs& needs, std::time_t now) {
  const auto& pair = have[role];
  const auto& ca = have[Role::ca];
  if (pair.certificate.empty()) return is_missing;
  const auto certificate = Certificate::parse(pair.certificate);
  if (!certificate) return "is not a certificate in PEM format";
  if (!is_signed_by(pair.certificate, ca.certificate)) {
    throw Error(fmt::format("{}.crt is not signed by the CA {}.crt", stem(role, needs), stem(Role::ca, needs)),
                "put the right CA back, or move the certificate and its key away to have new ones made");
  }
  if (!key_matches(pair)) return pair.key.empty() ? "has no key" : "does not match its key";
  if (certificate->has_expired(now)) return "expired on " + text::format_time(certificate->not_after);
  if (role != Role::server && !certificate->client_auth) return "lacks clientAuth";
  if (serves(role) && !certificate->server_auth) return "lacks serverAuth";
  auto missing = needed_sans(role, needs);
  if (serves(role) && !ca.key.empty() && net::is_host_name(needs.node_name)) add_once(missing, needs.node_name);
  std::erase_if(missing, [&](const std::string& host) { return certificate->covers(host); });
  return missing.empty() ? "" : "lacks the SAN " + text::join(missing, ", ");
}

// A reissued certificate keeps its SANs, since some client may rely on each.
Subject subject_for(Role role, const Pair& old, const Needs& needs) {
  if (!serves(role)) return {info(role).common_name};
  Strings sans{"localhost"};
  if (net::is_host_name(needs.node_name)) sans.push_back(needs.node_name);
  append(sans, needed_sans(role, needs));
  append(sans, {"127.0.0.1", "::1"});
  if (const auto before = Certificate::parse(old.certificate)) append(sans, before->sans);
  return {needs.node_name, "", text::distinct(sans), true};
}

}  // namespace

Faults find_faults(const Bundle& have, const Needs& needs, std::time_t now, const std::vector<Role>& skipped) {
  Faults faults;
  const auto ca_file = stem(Role::ca, needs);
  if (!have[Role::ca].certificate.empty()) {
    check_authority(have, needs, now);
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
  const bool can_sign = !have[Role::ca].key.empty() || faults.contains(Role::ca);
  Diagnostics refusals;
  for (const auto& each : roles) {
    const auto fault =
        each.role == Role::ca || contains(skipped, each.role) ? "" : leaf_fault(each.role, have, needs, now);
    if (fault.empty()) continue;
    faults[each.role] = fault;
    if (can_sign) continue;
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
  for (const auto& [role, reason] : faults) {
    auto& pair = bundle[role];
    if (keys.contains(role)) pair.key = keys[role].get();
    pair.certificate =
        role == Role::ca ? make_authority(pair.key, now, needs.ca_validity)
                         : issue(subject_for(role, have[role], needs), pair.key, bundle[Role::ca], now, needs.validity);
  }
  return bundle;
}

}  // namespace etcdboot::pki
