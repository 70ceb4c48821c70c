#pragma once

#include <optional>

#include "lib/diag/fact.hpp"
#include "lib/node/data.hpp"
#include "lib/node/journal.hpp"
#include "lib/node/last_seen.hpp"
#include "lib/node/trust_files.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// A member's files at one moment.
struct DataView {
  std::string directory = {};
  std::string wal_dir = {};
  /// Whether etcd has written anything in the directory.
  bool exists = false;
  bool has_database = false;
  etcd::Wal wal = {};
  /// Whether an etcd has the files open.
  Fact is_open = {};
};
DataView observe_data(const World& world, const member::Spec& member);

/// A key that other users can read.
struct OpenKey {
  std::string path;
  /// The owner and mode that it should have.
  host::Access closed;
};

std::vector<OpenKey> observe_open_keys(const World& world, const std::string& directory);

/// This node as it is found, whoever made it.
struct NodeView {
  const supervisor::Format* format = nullptr;
  host::Facts facts = {};
  std::time_t now = 0;
  node::State state = {};
  std::optional<node::Journal> journal = {};
  /// The member that the supervisor has.
  std::optional<member::Spec> installed = {};
  /// The installed member, or else the last one that is known.
  std::optional<member::Spec> member = {};
  std::string certificates_dir = {};
  pki::Bundle certificates = {};
  node::Spares spares = {};
  node::RestartDue restart_due = node::RestartDue::none;
  DataView data = {};
  /// The ids from the member's data, or else from the journal or the state; zeros if none of these tells.
  etcd::Identity identity = {};
  /// What could not be read, and was passed over.
  Strings damage = {};
  node::LastSeen last_seen = {};
  /// Whether this view is what steps would make of the node, and not what the running etcd has.
  bool is_expected = false;
  /// For a message, if no member is installed: where none was found.
  std::string absence = {};
  std::vector<OpenKey> open_keys = {};
  /// While a restart is due: how many revoked certificates the member refuses all the same.
  std::uint64_t refused = 0;
  /// Whether the service that the member was adopted from could start.
  bool is_former_unguarded = false;
  /// What the user has named to show the cluster, in place of `certificates`.
  std::optional<net::Tls> client = {};

  /// Throws a preflight Error if this node has no member.
  const member::Spec& require_member() const;
  /// The journal, if it holds this kind of work; or null.
  template <class Record>
  const Record* unfinished() const {
    return journal ? std::get_if<Record>(&*journal) : nullptr;
  }
  /// Whether `member stop` has stopped the member.
  bool is_stopped() const { return !installed && !journal && !state.stopped_member.empty(); }
  /// Whether the state says that the node has been a member, and the data is gone.
  bool is_wiped() const { return state.member_id != 0 && !data.wal.may_hold_history(); }
  /// Whether the member's definition differs from the one that etcdboot installed.
  bool is_changed_outside() const {
    return installed && !journal && !state.member.empty() && state.member != installed->text();
  }
  /// Whether that change is by `kubeadm upgrade`, or else by hand.
  bool is_overwritten() const {
    return is_changed_outside() && format->is_kubeadms(installed.value_or(member::Spec()).text()) &&
           !format->is_kubeadms(state.member);
  }
  bool is_edited() const { return is_changed_outside() && !is_overwritten(); }
  /// A ClusterConfiguration with the newest backup settings that the node has seen.
  const std::string& backup_config() const {
    return last_seen.upload_order != 0 ? last_seen.backup : state.stored_config;
  }
  /// The history that the node has, or had until a reset, by its own files. The cluster id is 0 if they do not tell.
  cluster::History history() const {
    return with_parents(last_seen.history.name.cluster_id != 0 ? last_seen.history
                                                               : cluster::History{{identity.cluster_id}});
  }
  /// If `seen` began on this node and has no record, it gets the parents that the node has noted.
  cluster::History with_parents(const cluster::History& seen) const {
    const auto& begun = state.begun;
    if (!seen.forks.empty() || begun.name.cluster_id != seen.name.cluster_id) return seen;
    return {seen.name, begun.forks, begun.replaced};
  }
};

}  // namespace etcdboot::phases
