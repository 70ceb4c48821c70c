#pragma once

#include "lib/certs/order.hpp"
#include "lib/cluster/stored_config.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/checks/cluster.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

struct AdoptView {
  /// The node, with the certificates that it is to have so far.
  NodeView node;
  std::string service;
  /// The member as it runs, and as it is to run: with our copies of its certificates.
  member::Spec former;
  member::Spec wanted;
  cluster::Survey survey;
  etcd::Id member_id = 0;
  /// Where the names in its peer URLs lead.
  net::Names names = {};
  etcd::KeyValue stored = {};
  cluster::Upload upload = {};
  cluster::Trust trust = {};
  std::uint64_t free_for_backups = 0;
};

enum class AdoptAction { save_snapshot, write_certificates, store_config, swap };

struct AdoptPlan : Plan<AdoptAction> {
  AdoptView view;
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  /// Its `stored_config` is what etcd is to hold.
  node::State next = {};
  std::vector<Difference> differences = {};
  certs::TrialCertificates certificates = {};
};

/// Renders the member as it runs. The plan is sound only if its diagnostics have no problem.
AdoptPlan render_adoption(AdoptView view, const UserConfig& user);
/// Completes the plan, once its certificates are known. `on_disk` are those that the node has now.
void add_adopt_steps(AdoptPlan& plan, const pki::Bundle& on_disk);

/// Adds what the restart of a member that serves takes: the check of quorum, the move of leadership, and a question.
template <class Action>
void add_restart(Plan<Action>& plan, Action action, const cluster::Survey& survey, etcd::Id member) {
  append(plan.findings, check_restart(survey, member));
  if (hands_over_leadership(survey, member)) plan.add(action, moving_leadership);
  if (survey.voters() > 2) return;
  plan.notice = "with one or two voters the cluster has an outage of some seconds while this member restarts";
  plan.question = "Restart it now?";
}
/// The flags, the variables and the binary. The rest of two units has too little in common.
std::vector<Difference> settings_that_differ(const supervisor::Format& format, const member::Spec& before,
                                             const render::Plan& after);

/// The config to store once this member is adopted: what it shares with those before it. `own` has all its settings.
std::string config_to_store(const config::Cluster& own, const net::Ip& address, const std::string& stored,
                            const cluster::Survey& survey);

}  // namespace etcdboot::phases
