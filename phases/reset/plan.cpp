#include "phases/reset/plan.hpp"

#include <fmt/core.h>

#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::phases {
namespace {

bool may_be_listed(const NodeView& node) {
  return node.identity.member_id != 0 || node.data.wal.may_hold_history() ||
         (node.member && !node.member->may_found()) || node.unfinished<node::JoinRecord>() != nullptr;
}

}  // namespace

ResetPlan plan_reset(const ResetView& view) {
  const auto& node = view.node;
  const auto& clearing = view.clearing;
  const auto* earlier = node.unfinished<node::ResetRecord>();
  const bool had_left = earlier != nullptr && earlier->has_left;
  ResetPlan plan;
  plan.leaves = !view.is_local && !had_left && may_be_listed(node);
  plan.has_left = had_left || !view.is_local;
  if (!view.state_fault.empty() && !clearing.purges) {
    plan.findings.push_back(
        {ProblemId::disk_writable, Severity::guard, node::state_dir,
         fmt::format("nothing can be set aside in {}: {}", node::state_dir, text::lower(view.state_fault)),
         "free some space there; --purge needs none"});
  }
  plan.question =
      fmt::format("{}, and {} its certificates and its data in {}?",
                  view.is_local ? "Stop etcd here, without leaving the cluster" : "Leave the cluster, stop etcd here",
                  clearing.purges ? "DELETE for good" : "set aside", node.data.directory);

  if (!view.last_keys.empty()) {
    plan.notice =
        "no other member that serves is known to have the CA key, without which the cluster renews no "
        "certificate and invites no node. Copy " +
        pki::key_path(node.certificates_dir, pki::Role::ca) + " to one of them first; a copy stays in " +
        node::kept_keys_dir + " here";
    plan.question = "This node is the last holder of the CA key. " + plan.question;
  }
  auto certificates = node.certificates;
  if (clearing.keeps_ca) {
    certificates[pki::Role::ca] = {};
    certificates.trust = certificates.revocations = "";
  }
  const std::string verb = clearing.purges ? "delete" : "set aside";
  const auto add = [&](std::string name) { plan.add(OnlyStep::run, std::move(name)); };
  for (const auto& key : view.last_keys) add("keep the CA key in " + node::kept_key_folder(key.certificate));
  if (node.installed) add("stop etcd");
  if (node.data.exists) add(verb + " the data in " + path::join(node.data.directory, "member"));
  if (certificates != pki::Bundle()) add(verb + " the certificates in " + node.certificates_dir);
  if (node.member || node.journal || !node.damage.empty() || node.state.member_id != 0)
    add("forget this node's member");
  if (view.has_timer) add("remove the timer");
  for (const auto& path : view.set_aside) add("delete " + path);
  if (clearing.purges && plan.steps.empty()) plan.add_unchanging(OnlyStep::run, "clear this node's notes");
  return plan;
}

}  // namespace etcdboot::phases
