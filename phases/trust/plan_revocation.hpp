#pragma once

#include "phases/trust/plan_record.hpp"

namespace etcdboot::phases {

struct Revocable {
  std::string typed;
  /// The certificates in the file; empty unless the user has named a file.
  cluster::IssuedList in_file = {};
  /// The serial numbers of the certificates that an invite has left in etcd.
  Strings deposited = {};
};
/// Throws an invalid-input Error unless the bytes are an invite, or certificates of which the first is no CA's.
Revocable revocable_in(const std::string& bytes, const std::string& file);

struct Revocation {
  /// The named certificates, and every other certificate on record that has the same key.
  cluster::IssuedList certificates = {};
  /// The serial numbers of those certificates, and the named serial numbers that are not on record.
  Strings serials = {};
  /// The serial numbers that were not revoked before.
  Strings added = {};
  Strings names = {};
  Findings findings = {};
};
/// Throws a preflight Error for what is neither a file, a name on record nor a serial number.
Revocation choose_revocation(const std::vector<Revocable>& named, const cluster::IssuedList& issued,
                             const TrustBasis& basis);

/// What each member shows over fresh connections.
using ShownCertificates = std::map<etcd::Id, Strings>;
/// Checks that the revocation cuts off no member but `leaving`.
Findings check_no_member_is_cut_off(const Revocation& revocation, const cluster::IssuedList& issued,
                                    const TrustBasis& basis, const ShownCertificates& shown, etcd::Id leaving = 0);
/// For `member remove --revoke`. `own` are the member's certificates, as far as they are known.
Findings check_can_revoke_member(const etcd::Member& member, const cluster::IssuedList& own, const TrustBasis& basis);
/// The plan has nothing to publish if every certificate is revoked already.
TrustPlan plan_revocation(TrustBasis basis, const Revocation& revocation, Findings findings);

/// Such as "etcd-peer of cp2 (serial 4f0c)".
std::string describe_issued(const cluster::Issued& issued);

}  // namespace etcdboot::phases
