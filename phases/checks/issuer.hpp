#pragma once

#include "lib/pki/bundle.hpp"
#include "phases/views/trust.hpp"

/// Whether new certificates may come from another issuer than the old.
namespace etcdboot::phases {

struct IssuerChange {
  /// The certificates that get another issuer; the other roles are empty.
  pki::Bundle changed = {};
  /// The subjects of the old and the new issuer. `from` is "" if no old certificate tells.
  std::string from = {};
  std::string to = {};
};
/// Nothing if whoever trusts the certificates in `have` trusts those in `next` too.
std::optional<IssuerChange> find_issuer_change(const pki::Bundle& have, const pki::Bundle& next);
/// What to show to a member's client port and to its peer port, to learn whether it takes the change; each may be
/// empty. The flags of `member` are taken to be like the other members'.
pki::Pair pair_for_client_port(const IssuerChange& change, const std::optional<member::Spec>& member);
pki::Pair pair_for_peer_port(const IssuerChange& change, const std::optional<member::Spec>& member);

Findings check_issuer_change(const IssuerChange& change, const std::vector<MemberTrust>& members);

}  // namespace etcdboot::phases
