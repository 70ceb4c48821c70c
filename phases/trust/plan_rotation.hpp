#pragma once

#include "phases/trust/plan_record.hpp"
#include "phases/views/trust.hpp"

/// The stages of a CA's rotation, and the gates between them. docs/certificates.md has the reasons.
namespace etcdboot::phases {

/// Throws an invalid-input Error unless the pair is a CA with its key. `files` name both.
void check_supplied_ca(const pki::Pair& supplied, const pki::Pair& files);
struct NewCa {
  pki::Pair pair;
  /// Whether the operator has supplied the CA. If not, etcdboot makes it.
  bool is_supplied = false;
  /// Whether the nodes accept the CA on the operator's word, and not on the old CA's signature.
  bool is_by_pin = false;
};

TrustPlan plan_rotation_start(TrustBasis basis, const NewCa& new_ca, const cluster::IssuedList& issued);
/// The stage that follows by itself once every member is ready; nothing if it takes a person.
std::optional<cluster::Trust> stage_that_follows(const cluster::Trust& trust);
cluster::Trust finished_rotation(const TrustBasis& basis);
cluster::Trust aborted_rotation(const cluster::Trust& trust);
/// After `abort`, each member needs certificates from the old CA: those that it has kept, or new ones by that key.
Findings check_can_go_back(const TrustBasis& basis);
/// The first half of a gate: every member is healthy, and says that it has done what the present stage asks.
Findings check_members_ready(const TrustBasis& basis);
/// The second half of a gate trusts no report. `members` are fresh handshakes with the certificates that this node
/// would have at the next stage.
Findings check_handshakes(const std::vector<MemberTrust>& members);

/// The certificates that work now, will stop once all members have `next`, and were not renewed with the same key.
cluster::IssuedList cut_off_by(const cluster::Trust& next, const cluster::IssuedList& issued, const TrustBasis& basis);
/// Plans `finish` or `abort`. `outside` are the addresses of API servers that are on no member's host.
TrustPlan plan_dropping(const cluster::Trust& next, const TrustBasis& basis, const cluster::IssuedList& cut_off,
                        const Strings& outside);

}  // namespace etcdboot::phases
