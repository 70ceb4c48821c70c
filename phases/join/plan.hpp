#pragma once

#include "lib/certs/order.hpp"
#include "lib/cluster/invite.hpp"
#include "lib/cluster/survey.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/render/render.hpp"
#include "phases/engine/phase_list.hpp"
#include "phases/engine/plan.hpp"
#include "phases/views/host.hpp"

namespace etcdboot::phases {

void add_invite_layer(UserConfig& user, const cluster::Invite& invite, const std::string& file);
/// Drops the flags that say how a cluster was founded. The member's name stays.
void drop_founding_flags(config::Node& node);
/// The layer that a member which is replaced on its own host passes on, with room made for `user`.
std::optional<node::OwnLayer> inherited_layer(const NodeView& node, const UserConfig& user, etcd::Id cluster_id);
render::Inputs joiner_inputs(const node::State& state, const UserConfig& user);

/// What `up` has found out about the place that this node takes. No user has vouched that anything is dead.
struct SlotTakeover {
  /// The URLs of this node's slot in the inventory, if they lead here.
  net::Urls slot = {};
  /// The slot's URLs, and the URLs that the node advertises.
  net::Urls vacated = {};
  /// Members to remove, if they are still dead under the lock. etcd takes no new member while any voter is down.
  std::vector<etcd::Id> given_up = {};
  /// The survey on which `up` chose the takeover. The join uses it until the lock is taken.
  cluster::Survey survey = {};
  /// The identity of the data on this node, which is to be set aside; zeros if it has none.
  etcd::Identity spent = {};
};

struct MemberPartition {
  /// The member of this node's name or peer URL that `--replace` removes, or 0.
  etcd::Id replaced = 0;
  /// A learner with this node's peer URLs that has never started, and that this node becomes; or 0.
  etcd::Id waiting_learner = 0;
  /// All that are removed: `replaced`, and those that are given up.
  std::vector<etcd::Id> removed = {};
  std::vector<flags::Peer> others = {};

  net::Urls other_urls() const;
};
/// etcd exits unless the records are exactly the members and the joiner.
bool srv_fits(const net::SrvAnswer& records, const member::Spec& draft, const MemberPartition& partition,
              const net::Names& names);

/// What a member that was here before has left.
struct Leftovers {
  /// The file of the installed definition, if there is one, and that member's data.
  std::string file;
  std::optional<DataView> installed;
  /// What lies where the joiner's data is to be.
  DataView in_the_way;
};

enum class JoinAction { write_ca, write_certificates, join };

struct JoinPlan : Plan<JoinAction> {
  render::Plan rendered = {};
  cluster::Survey survey = {};
  net::Names names = {};
  MemberPartition partition = {};
  bool replaces = false;
  std::optional<SlotTakeover> takeover = {};
  /// The SRV records that lead to this node, or else its slot's URLs.
  net::Urls own_targets = {};
  /// The peer URLs under which the cluster is to list the member.
  net::Urls peer_urls = {};
  /// This node's state once it has joined, but for its own id.
  node::State next = {};
  /// The record of trust in force, and any reason to reject the one in etcd.
  cluster::Trust trust = {};
  Findings trust_findings = {};
  /// The certificates that the node has, and those that it is to have. The latter are empty if they cannot be tried
  /// here.
  pki::Bundle on_disk = {};
  certs::TrialCertificates certificates = {};
  /// Whether the join method has brought a CA.
  bool has_offered_ca = false;
  Leftovers leftovers = {};
};

/// A joiner is listed under its SRV target's name, which outlasts the machine, if its certificate can have that name.
net::Urls peer_urls_to_list(const JoinPlan& plan, const pki::Bundle& certificates);
/// Sorts the members of the plan's survey, for a joiner that would be `draft`.
MemberPartition sort_members(const JoinPlan& plan, const member::Spec& draft);
/// The checks that another node's work can change.
Findings check_join(const JoinPlan& plan);

std::vector<Phase> join_phases();
/// Adds the steps of the `selected` phases, in the order of that list.
void add_join_steps(JoinPlan& plan, const Strings& selected);

/// The voters that must take a fresh connection from this node.
net::Urls voters_to_reach(const JoinPlan& plan);

}  // namespace etcdboot::phases
