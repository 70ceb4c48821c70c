#pragma once

#include <atomic>
#include <optional>

#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

/// What this run has done so far. Only the engine writes to the ledger.
struct Ledger {
  /// The names of the steps that change something, in their order.
  Strings steps = {};
  /// Whether those steps were only named, as the user asked for a dry run.
  bool dry_run = false;
  /// Whether one of those steps has written to a file, to the cluster or to a backup store.
  std::atomic<bool> has_changed = false;
  /// If the steps were only named: the node as they would have left it.
  std::optional<NodeView> expected_node = {};
  /// What a dry run has only warned of, and the real run would refuse.
  std::vector<Problem> refusals = {};
};

/// For the commands that are the way out of damage, a file that cannot be understood counts as missing.
enum class OnDamage { fail, pass_over };

/// The one value through which a command looks at this node and reaches its cluster. It changes nothing.
class Observer {
 public:
  explicit Observer(const World& world, ClusterTarget target = {}) : world(world), target(std::move(target)) {}

  const World& world;
  const ClusterTarget target;

  /// Reads the node anew. On a host without a member, the certificates are looked for in `certificates_dir`, or else
  /// where the target says.
  NodeView node(OnDamage on_damage = OnDamage::fail, std::string certificates_dir = "") const;
  /// The access to the target cluster. The first call makes it, unless `connect` has.
  ClusterAccess& cluster() { return access_ ? *access_ : connect(node()); }
  etcd::Client& client() { return cluster().client; }
  /// Makes the access anew, with the member and the certificates of `node`.
  ClusterAccess& connect(const NodeView& node) { return use(access_cluster(world, node, target.endpoints)); }
  /// Takes an access that the command has made by other means.
  ClusterAccess& use(ClusterAccess access) { return access_.emplace(std::move(access)); }
  /// Surveys the cluster. Waits out an election, and for up to `timeout` another node's restart under the lock.
  cluster::Survey survey(Duration timeout);

 private:
  std::optional<ClusterAccess> access_;
};

}  // namespace etcdboot::phases
