#pragma once

#include "phases/doctor/check_readiness.hpp"
#include "phases/engine/checker.hpp"
#include "phases/views/host.hpp"
#include "phases/views/trust.hpp"

/// What `doctor` looks at, beyond what `status` and preflight do.
namespace etcdboot::phases {

/// This node's etcd, seen from outside it.
struct ProcessView {
  /// etcd's fatal log line, if it does not stay up.
  std::string exit_message = {};
  int restarts = 0;
  /// Why its database cannot be read through, or "". The database is read only while no etcd has it open.
  std::string database_damage = {};
  /// Whether another command is at work on the node.
  bool is_node_busy = false;
};
/// This may correct `node`, as `observe_exit_message` does.
ProcessView observe_process(const World& world, NodeView& node, const cluster::Survey& survey);

/// How the certificates on disk stand to what the running members have loaded.
struct TrustView {
  /// Whether each member accepts this node's certificates.
  std::vector<MemberTrust> present = {};
  /// Whether each member accepts certificates from the CA key here, if those would have a different issuer.
  std::vector<MemberTrust> next = {};
  /// The CA files that were written after this node's etcd started.
  Strings newer_authorities = {};
  /// The peer certificate that this node's etcd shows, and the one in the file that its flags name; in PEM.
  std::string shown = {};
  std::string on_disk = {};
};
TrustView observe_running_trust(const World& world, const NodeView& node, const cluster::Survey& survey);
UpkeepView observe_upkeep(const Checker& checker, etcd::Client& client);
/// The hash of each healthy voter that answers, at one revision if all of them still have that revision.
std::map<etcd::Id, etcd::Hash> observe_hashes(const etcd::Client& client, const cluster::Survey& survey,
                                              Duration timeout);

}  // namespace etcdboot::phases
