#include "phases/reset/plan.hpp"

#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "phases/checks/cluster.hpp"

namespace etcdboot::phases {

RemovalPlan decide_removal(cluster::Survey survey, etcd::Id member) {
  const auto* health = survey.find(member);
  if (health == nullptr) return {std::move(survey)};
  Decision decision{check_removal(survey, *health), {"remove " + health->member.label() + " from the cluster"}};
  return {std::move(survey), member, std::move(decision)};
}

bool may_be_listed(const NodeView& node) {
  return node.identity.member_id != 0 || node.data.wal.may_hold_history() || (node.member && !node.member->may_found());
}

Decision decide_clearing(const NodeView& node, const DataView& data, const Clearing& clearing, bool leaves,
                         const std::string& state_fault) {
  const std::string verb = clearing.purges ? "delete" : "set aside";
  Decision decision;
  if (!state_fault.empty() && !clearing.purges) {
    decision.findings.push_back(
        {ProblemId::disk_writable, Severity::guard, node::state_dir,
         fmt::format("nothing can be set aside in {}: {}", node::state_dir, text::lower(state_fault)),
         "free some space there; --purge needs none"});
  }
  auto certificates = node.certificates;
  if (clearing.keeps_ca) {
    certificates[pki::Role::ca] = {};
    certificates.trust = certificates.revocations = "";
  }
  if (node.installed) decision.actions.emplace_back("stop etcd");
  if (data.exists) decision.actions.push_back(verb + " the data in " + path::join(data.directory, "member"));
  if (certificates != pki::Bundle()) decision.actions.push_back(verb + " the certificates in " + node.certificates_dir);
  for (const auto& path : clearing.purges ? node.state.set_aside : Strings())
    decision.actions.push_back("delete " + path);
  decision.question =
      fmt::format("{}, and {} its certificates and its data in {}?",
                  leaves ? "Leave the cluster, stop etcd here" : "Stop etcd here, without leaving the cluster",
                  clearing.purges ? "DELETE for good" : "set aside", data.directory);
  return decision;
}

}  // namespace etcdboot::phases
