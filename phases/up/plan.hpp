#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/join/plan.hpp"
#include "phases/up/volume.hpp"
#include "phases/views/copies.hpp"
#include "phases/views/inventory.hpp"

/// What a node needs at boot. docs/autoscaling.md has the table.
namespace etcdboot::phases {

/// A node and its cluster, as `up` finds them.
struct UpView {
  /// The node, with the data of `member` and the identity in that data.
  NodeView node;
  /// The member that this node has, or would have.
  member::Spec member = {};
  /// Whether the member that the node has is at an address which the host has lost. `member` is at the new one.
  bool has_moved = false;
  /// Set if there is a member's data of which the node has no record.
  std::optional<VolumeView> volume = {};
  /// The mounts that the data should lie in, and that are not there.
  Strings missing_mounts = {};
  /// The cluster that an invite is for.
  std::optional<etcd::Id> invited_to = {};
  /// The certificates that the peers were asked with. They need not be on disk.
  pki::Bundle certificates = {};
  /// The inventory's `names` also cover this member, and all members that the survey lists.
  Inventory inventory = {};
  /// The answers from the peer ports of the other slots.
  std::vector<etcd::PeerAnswer> answers = {};
  cluster::Survey survey = {};
  /// The stored config from etcd, if a quorum answers; or else from the node or its volume.
  /// If none is known, the file stands in for it.
  std::string stored_config = {};
  /// Whether the cluster has never had one, as far as this node can tell.
  bool lacks_stored_config = false;
  /// The data here, and the cluster that the survey is of.
  cluster::Copy own_copy = {};
  cluster::Copy surveyed = {};
  /// The other copies that answer in the slots. A copy that another copy has taken over from is left out, here and in
  /// `answers`.
  std::vector<RunningCopy> others = {};
  /// For a volume that no quorum can judge: the answers of the slots and of all members that the volume lists; and the
  /// members of its cluster that have later writes than the volume, or do not tell.
  std::vector<etcd::PeerAnswer> member_answers = {};
  net::Urls ahead = {};
  /// Whether etcd has just found that the data lacks writes which its member has acknowledged.
  bool has_lost_writes = false;
  /// Whether the user vouches for a volume that no other slot confirms.
  bool trusts_volume = false;
  /// For an empty node: the data that has been set aside here, and that of other members below its folder.
  Strings set_aside = {};
  Strings others_below = {};
  /// What stands against a new cluster in the backup store. That is looked at only if one would be founded.
  Findings backups = {};

  bool has_data() const { return node.data.wal.may_hold_history(); }
  /// The member of this data, if a member lists it.
  const cluster::MemberHealth* own() const;
  net::Urls own_urls() const;
};

struct Choice {
  enum class Action {
    refuse,
    /// Waits, and refuses if nothing changes.
    wait,
    resume,
    /// A join that first removes dead members.
    replace,
    join,
    found,
  };
  Action action = Action::refuse;
  /// Why this action was chosen. For a refusal or a wait it is a finding, with its id and its fix.
  Finding reason = {};
  /// What a wait is for, worded to follow "waiting for".
  std::string awaited = {};
  /// What the node is to say on its peer port while it waits, or before it refuses.
  etcd::Announcement::Kind says = etcd::Announcement::Kind::none;
  /// Whether the etcd here is to be stopped while the node waits, since its data must not serve.
  bool stops_member = false;
  SlotTakeover takeover = {};
};
const char* name_of(Choice::Action action);
/// Chooses by the first row that fits in the table of docs/autoscaling.md.
Choice choose_action(const UpView& view);
/// Whether a founding by this node would make a cluster of which nothing runs yet.
bool would_found_anew(const UpView& view);
Choice wait_for_mounts(const Strings& missing);
/// The URLs of this node's slot, if they lead here and its certificate can have them.
net::Urls slot_to_follow(const UpView& view);
/// The peer URLs to which a member that serves must move, or none if the cluster lists it rightly.
net::Urls urls_to_move_to(const UpView& view);

}  // namespace etcdboot::phases
