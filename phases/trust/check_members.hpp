#pragma once

#include "phases/views/shared.hpp"

/// How far the record of trust has travelled over the members.
namespace etcdboot::phases {

enum class TrustState { current, behind, needs_certificates, needs_restart, unknown };
inline const char* name_of(TrustState state) {
  return std::array{"current", "behind", "needsCertificates", "needsRestart", "unknown"}.at(
      static_cast<std::size_t>(state));
}

/// `report` may be null. Where there is no record, every member is current.
TrustState trust_state(const cluster::Report* report, const cluster::Trust& trust);
/// Says why each member is not current, and what to do. It is only a warning if a timer can repair the member.
Findings check_trust_states(const cluster::Survey& survey, const SharedView& shared);
/// Checks that this node accepts the record of trust that is in etcd.
Findings check_stored_trust(const SharedView& shared);
/// Checks that the pin which the operator has given, if any, is that of the record's new CA.
Findings check_pin(const std::string& pin, const cluster::Trust& trust);
/// Checks that no member has a newer record than the one that this node knows.
Findings check_no_newer_trust(const cluster::Survey& survey, const SharedView& shared);

/// Who has the key that the present stage needs, as advice: "on cp1", or that no member reports it.
std::string where_key_is(const std::string& authority, const cluster::Survey& survey, const SharedView& shared);
/// The members that report a CA key in use, or that of a rotation's new CA.
Strings key_holders(const cluster::Survey& survey, const SharedView& shared);
/// Checks that some member has the CA key. A member without a report may have it.
Findings check_key_is_held(const cluster::Survey& survey, const SharedView& shared);

/// The members that still accept a revoked certificate, over a new connection or an old one.
Strings still_accepting(const std::string& serial, const cluster::Survey& survey, const SharedView& shared);
/// Checks that every member refuses every revoked certificate.
Findings check_revoked_are_refused(const cluster::Survey& survey, const SharedView& shared);

/// What is to happen next in a rotation; "" if none is under way.
std::string next_in_rotation(const cluster::Survey& survey, const SharedView& shared);
/// Warnings for `status` and `doctor`: of a rotation under way, and of members that still take what is revoked.
Findings describe_trust(const cluster::Survey& survey, const SharedView& shared);
Findings check_lists_are_not_skipped(const cluster::Survey& survey, const SharedView& shared);

constexpr const char* how_trust_travels =
    "run `etcdboot apply` on each node, one after the other, or leave that to timers with --apply; `etcdboot rollout "
    "wait` tells when it is done";

}  // namespace etcdboot::phases
