#pragma once

#include "lib/cluster/trust.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/checks/certificates.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/plan.hpp"

namespace etcdboot::phases {

/// A member and its cluster, as apply finds them.
struct ChangeView {
  /// With the shared config as it is now.
  NodeView node;
  /// The shared config that the member was last rendered with.
  std::string saved_config = {};
  cluster::Survey survey = {};
  /// 0 if the survey does not list it.
  etcd::Id listed_id = 0;
  /// Without the lock, and from the saved config.
  bool is_alone = false;
  /// How long the cluster would be down, if it cannot do without this member.
  std::string outage = {};
  /// For `up`: an address that the host has lost is detected anew, and the member list is left alone.
  bool follows_host = false;
  /// Also if nothing changes.
  bool must_restart = false;
  /// The id of the stored config, if a quorum has told it.
  std::string upload = {};
  /// Whether a timer is at work, and no person.
  bool is_timed = false;
  /// The record that counts, and what another node has signed for this one.
  cluster::Trust trust = {};
  cluster::Leaves answers = {};

  const cluster::MemberHealth* own() const { return survey.find(listed_id); }
};

/// Whether a restart can cost the cluster nothing although no quorum gives the lock.
bool is_stranded(const ChangeView& view);
Findings check_listed(const ChangeView& view);

struct ChangePlan {
  ChangeView view;
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
  /// The member's peer URLs as the cluster lists them.
  net::Urls listed_urls = {};
  std::vector<Difference> differences = {};
  bool restarts = false;
  bool moves = false;
  /// The id of the upload or of the record of trust from which all that is new comes; or "".
  std::string rollout = {};
  /// The certificates on disk as that record asks them to be, and what has to restart for it. No rollback undoes that.
  pki::Bundle trusting = {};
  node::RestartDue restart_due = node::RestartDue::none;
  Certificates certificates = {};
  Decision decision = {};

  const member::Spec& old() const { return view.node.require_member(); }
  etcd::Id member_id() const { return view.listed_id != 0 ? view.listed_id : view.node.identity.member_id; }
  bool is_down() const { return view.node.data.is_open.is_no(); }
  /// Its peer URL changes while there is quorum, unless its old address is gone.
  bool updates_first() const;
  bool is_carried_by_others() const;
  /// The other members that must take a fresh connection from it.
  net::Urls peers_to_reach() const;
};

/// Renders the member anew. The plan is sound only if its diagnostics have no problem.
ChangePlan render_change(ChangeView view, const UserConfig& user);
/// Adds what the record of trust asks, given the certificates in the folder that the member is to use.
void add_trust(ChangePlan& plan, const pki::Bundle& on_disk, const UserConfig& user);
/// Completes the plan, given where the names lead and what lies in the new data directory. Returns the findings that
/// leave nothing to plan with.
Findings decide_change(ChangePlan& plan, const net::Names& names, const DataView& new_data);
/// The old flags with what cannot be taken back, a new minor or the data's new place; or "" if all can.
std::string fallback_member(const ChangePlan& plan);

}  // namespace etcdboot::phases
