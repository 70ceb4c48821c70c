#pragma once

#include <array>
#include <map>
#include <string>

#include "lib/pki/certificate.hpp"
#include "lib/text/units.hpp"

/// One node's certificates, as values: their roles, and how to get from those that the node has to those that it needs.
namespace etcdboot::pki {

enum class Role { ca, server, peer, healthcheck_client, apiserver_client };

struct RoleInfo {
  Role role;
  /// kubeadm's name for the certificate.
  const char* name;
  /// The path below the certificates directory, without `.crt` or `.key`.
  const char* file;
  /// Null if the common name is the node's name.
  const char* common_name;
  const char* purpose;
};

inline constexpr std::array<RoleInfo, 5> roles{{
    {Role::ca, "etcd-ca", "etcd/ca", "etcd-ca", "the CA that signs the others"},
    {Role::server, "etcd-server", "etcd/server", nullptr, "the certificate that serves clients"},
    {Role::peer, "etcd-peer", "etcd/peer", nullptr, "the certificate that members show each other"},
    {Role::healthcheck_client, "etcd-healthcheck-client", "etcd/healthcheck-client", "kube-etcd-healthcheck-client",
     "the client certificate for health checks and tools"},
    {Role::apiserver_client, "apiserver-etcd-client", "apiserver-etcd-client", "kube-apiserver-etcd-client",
     "the API server's client certificate"},
}};

inline const RoleInfo& info(Role role) { return roles.at(static_cast<std::size_t>(role)); }

inline constexpr std::array leaf_roles{Role::server, Role::peer, Role::healthcheck_client, Role::apiserver_client};
Strings names_of(const std::vector<Role>& chosen);

struct Bundle {
  std::array<Pair, roles.size()> pairs;
  /// The node's copy of the cluster's record of trust, and the revocation list that etcd reads; or "".
  std::string trust = {};
  std::string revocations = {};

  Pair& operator[](Role role) { return pairs.at(static_cast<std::size_t>(role)); }
  const Pair& operator[](Role role) const { return pairs.at(static_cast<std::size_t>(role)); }
  bool operator==(const Bundle&) const = default;
};

/// What a node's config asks of its certificates.
struct Needs {
  std::string directory = "/etc/kubernetes/pki";
  std::string node_name = {};
  std::string algorithm = "RSA-2048";
  Duration validity = 24h * 365;
  Duration ca_validity = 24h * 3650;
  /// The SANs needed besides the node's name and loopback, which each new certificate gets.
  Strings server_sans = {};
  Strings peer_sans = {};
  /// The common names that the peers allow. A peer certificate that has one keeps it when it is reissued.
  Strings peer_names = {};
};

/// The SANs of a new certificate, if the CA's name constraints permit them all.
Strings sans_to_issue(Role role, const Needs& needs);

/// The certificates that must be issued, each with the reason.
using Faults = std::map<Role, std::string>;
constexpr const char* is_missing = "is missing";

/// Checks every role but the `skipped`. Throws if a repair would need a CA key that is missing, or would replace a CA
/// or another CA's certificate.
Faults find_faults(const Bundle& have, const Needs& needs, std::time_t now, const std::vector<Role>& skipped = {});

/// `have`, with each certificate in `faults` issued. Existing keys are kept, and new RSA keys are made in parallel.
Bundle repair(const Bundle& have, const Needs& needs, const Faults& faults, std::time_t now);

/// What a renewal does about SANs that the CA's name constraints do not permit.
enum class ForbiddenSans { refuse, drop };

/// The certificate of this role with new dates, from the CA to which the CA key belongs. Throws if it cannot be
/// renewed, or etcd would reject the result.
std::string renewed(const Bundle& have, Role role, const Needs& needs, std::time_t now, ForbiddenSans forbidden_sans);
/// Renews a certificate without needing its key, even one from a different CA. Throws if `authority` does not permit
/// one of its SANs.
std::string renewed_without_key(const std::string& certificate, Role role, const Pair& authority, const Needs& needs,
                                std::time_t now);
/// Where a client's certificate has its name. With etcd's authentication on, the JSON gateway refuses a common name.
enum class NameAs { common_name, organization };
/// A new key, and a certificate for it that is valid only for a client. Throws if etcd would reject the certificate.
Pair new_client(const std::string& name, NameAs name_as, const Pair& authority, const Needs& needs, std::time_t now);

/// What to do about a CA that expires.
constexpr const char* advice_on_expiring_ca =
    "have the CA issued again with its key and subject, put the new certificate into ca.crt on every node, and restart "
    "the members one at a time; or, before the CA expires, replace it with `etcdboot certs rotate-ca start`";

}  // namespace etcdboot::pki
