#pragma once

#include "lib/certs/order.hpp"
#include "lib/cluster/trust.hpp"
#include "phases/apply/plan_differences.hpp"
#include "phases/checks/saved_inputs.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/host.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// A member and its cluster, as apply finds them.
struct ChangeView {
  /// The node, with the shared config as it is now.
  NodeView node;
  /// The shared config that the member was last rendered with.
  std::string saved_config = {};
  /// The node's layer as it is on the disk.
  std::optional<node::OwnLayer> saved_layer = {};
  cluster::Survey survey = {};
  /// The member's id, or 0 if the survey does not list the member.
  etcd::Id listed_id = 0;
  /// Whether apply works without the lock, and from the saved config.
  bool is_alone = false;
  /// Whether the user has asked for that.
  bool is_local = false;
  /// How long the cluster would be down, if it cannot do without this member.
  std::string outage = {};
  /// For `up`: an address that the host has lost is detected anew, and the member list is left alone.
  bool follows_host = false;
  /// Whether to restart even if nothing changes.
  bool must_restart = false;
  /// The id of the stored config, if a quorum has told it.
  std::string upload = {};
  /// Whether a timer is at work, and no person.
  bool is_timed = false;
  /// The record of trust in force, and the certificates that another node has signed for this one.
  cluster::Trust trust = {};
  cluster::Leaves answers = {};
  /// As the member tells them, or else its closed database. Like those of the survey, they are read only for a restart.
  etcd::DataVersions data_versions = {};

  const cluster::MemberHealth* own() const { return survey.find(listed_id); }
};

/// Whether a restart can cost the cluster nothing although no quorum gives the lock.
bool is_stranded(const ChangeView& view);
Findings check_listed(const ChangeView& view);

enum class ApplyAction { save_snapshot, change_member, write_certificates, remember_config, close_former_places };

struct ChangePlan : Plan<ApplyAction> {
  ChangeView view;
  render::Plan rendered = {};
  Diagnostics diagnostics = {};
  node::State next = {};
  /// The member's peer URLs as the cluster lists them.
  net::Urls listed_urls = {};
  std::vector<Difference> differences = {};
  bool restarts = false;
  bool moves = false;
  /// The minor to which etcd's downgrade must lower the cluster before the restart.
  flags::Release lowers_to = {};
  /// Whether the member goes up again in the middle of a downgrade, which would then never end.
  bool cancels_downgrade = false;
  /// The id of the upload or of the record of trust from which all that is new comes; or "".
  std::string rollout = {};
  /// The certificates as the record of trust wants them, and what must restart for that. No rollback undoes these.
  pki::Bundle trusting = {};
  node::RestartDue restart_due = node::RestartDue::none;
  certs::TrialCertificates certificates = {};
  /// The data folders that the member has left, and in which an etcd could still start.
  Strings former_places = {};

  const member::Spec& old() const { return view.node.require_member(); }
  etcd::Id member_id() const { return view.listed_id != 0 ? view.listed_id : view.node.identity.member_id; }
  /// Whether the member is to be restarted or moved, which takes the lock and the journal.
  bool changes_member() const { return restarts || moves; }
  bool is_down() const { return view.node.data.is_open.is_no(); }
  /// Whether the peer URL is updated before the restart, while there is quorum. It is not if the old address is gone.
  bool updates_first() const;
  bool is_carried_by_others() const;
};

/// Renders the member anew. The plan is sound only if its diagnostics have no problem.
ChangePlan render_change(ChangeView view, const UserConfig& user);
/// Adds what the record of trust asks, given the certificates in the folder that the member is to use.
void add_trust(ChangePlan& plan, const pki::Bundle& on_disk, const UserConfig& user);
/// Works out whether the member restarts or moves, given where the names lead and what lies in the new data directory.
/// Returns the findings that leave nothing to plan with.
Findings decide_change(ChangePlan& plan, const net::Names& names, const DataView& new_data);
/// Works out what the member's new release asks of the cluster, and returns the findings that forbid it.
Findings decide_version(ChangePlan& plan);
/// Completes the plan with its steps, once its certificates and former places are known.
void add_apply_steps(ChangePlan& plan);
/// The node as it is once the plan has been carried out.
NodeView node_after(const ChangePlan& plan);

/// Whether a timer may carry the plan out now, for the upload with this id. docs/unattended.md has the rules.
Findings check_turn(const ChangePlan& plan, const SharedView& shared, const std::string& upload);
/// Checks that the new quota holds the database, and that the disk holds the snapshot saved before an upgrade.
Findings check_room(const ChangePlan& plan, const RoomView& room);

/// The old flags with what cannot be taken back, a new minor or the data's new place; or "" if all can.
std::string fallback_member(const ChangePlan& plan);

}  // namespace etcdboot::phases
