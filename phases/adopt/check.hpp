#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/supervisor/foreign/handover.hpp"
#include "phases/views/node.hpp"
#include "phases/views/other_etcd.hpp"

/// Whether a member can move between another tool's service and our unit.
namespace etcdboot::phases {

using supervisor::OtherService;

/// The etcd in the service of this name, or else the only one. For one that does not run, just the name is set.
struct ChosenEtcd {
  OtherEtcd other;
  Findings findings = {};
};
ChosenEtcd choose_other_etcd(const std::vector<OtherEtcd>& others, const std::string& service);

/// The service runs this etcd and nothing else. `newer_files` were written after the process began.
Findings check_service(const OtherEtcd& other, const OtherService& service, const Strings& newer_files);
/// A unit of ours can run it as it runs now. `holder` is the process that has its database open.
Findings check_settings(const OtherEtcd& other, const flags::Release& release, int holder);

/// `own` is the member as the cluster lists it, or null.
Findings check_is_voter(const cluster::MemberHealth* own, const std::string& name);
/// For a cluster without TLS, of which another member has made the CA.
Finding needs_invite(const etcd::Member& own);

/// The service could run the member as it is now. `release` is that of the service's binary.
Findings check_way_back(const NodeView& node, const member::Spec& former, const OtherService& service,
                        const flags::Release& release);

/// What the tool that has set this member up can still do to it, each as a sentence.
Strings hazards_of(const member::Spec& former, const std::string& service);

}  // namespace etcdboot::phases
