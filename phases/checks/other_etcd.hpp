#pragma once

#include "lib/diag/finding.hpp"
#include "phases/views/other_etcd.hpp"

/// What the commands say of another tool's etcd, on a node that has no member of its own.
namespace etcdboot::phases {

/// Names each, and points to `adopt`.
Findings describe_other_etcds(const std::vector<OtherEtcd>& others);
/// Likewise, for those that have a port, the data or the certificates of `member`.
Findings check_out_of_the_way(std::vector<OtherEtcd> others, const member::Spec& member);
/// The error of a command that could do nothing here, with what runs in place of a member.
Error beside_other_etcds(const Error& error, const std::vector<OtherEtcd>& others);
/// Nothing renews the certificates of such a member.
Findings check_other_certificates(const OtherFiles& files, std::time_t now);

}  // namespace etcdboot::phases
