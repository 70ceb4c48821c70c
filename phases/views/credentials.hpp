#pragma once

#include <optional>

#include "lib/cluster/invite.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

/// Whether the flag names this role's certificate in kubeadm's layout. True if no member is known.
bool uses_usual_file(const std::optional<member::Spec>& member, std::string_view flag, pki::Role role);
/// Whether the client port takes this pair, when it trusts `authority` and has the flags of `member`.
bool is_accepted_client(const pki::Pair& pair, const std::string& authority, const std::optional<member::Spec>& member,
                        std::time_t now);
Error ca_is_missing(const NodeView& node);
/// Throws a preflight Error unless the node has a CA and its key, with which to sign `what`.
void require_ca_key(const NodeView& node, const std::string& what);

struct Credentials {
  /// For etcd's client port: the health-check client, or another that the CA in force has signed.
  net::Tls client;
  net::Tls peer;
};
/// Credentials from `certificates`, and from any other files that the member's flags name.
Credentials credentials_for(const World& world, const pki::Bundle& certificates,
                            const std::optional<member::Spec>& member);
/// For the client port, when this host's clock is in doubt: the pair that was good when the node got its certificates.
net::Tls client_tls_as_issued(const World& world, const pki::Bundle& certificates,
                              const std::optional<member::Spec>& member);
/// Credentials from the certificates that are on disk now.
Credentials credentials_of(const World& world, const member::Spec& member);
/// The pair that the member shows to those who dial its peer port.
net::Tls peer_server_tls(const World& world, const pki::Bundle& certificates, const member::Spec& member);
/// The pair that signs an upload of the config. Throws a preflight Error if this host has none.
pki::Pair signing_pair(const World& world, const NodeView& node);

/// The text of a file that the user has named for certificates or a key. Throws an invalid-input Error.
std::string read_pem(const World& world, const std::string& typed);
}  // namespace etcdboot::phases
