#pragma once

#include "phases/views/host.hpp"
#include "phases/views/trust.hpp"

/// What `doctor` looks at, beyond what `status` and preflight do.
namespace etcdboot::phases {

/// This node's etcd, seen from outside it.
struct ProcessView {
  /// Where it does not stay up.
  std::string last_words = {};
  int restarts = 0;
  /// Why its database cannot be read through, or "". That is tried only while no etcd has it open.
  std::string database_damage = {};
  /// Whether another command is at work on the node.
  bool is_node_busy = false;
};
/// As `observe_last_words`, it may correct `node`.
ProcessView observe_process(const World& world, NodeView& node, const cluster::Survey& survey);

/// How the certificates on disk stand to what the running members have loaded.
struct TrustView {
  /// Whether they take this node's certificates; and ones that the CA key here would issue, if their issuer is another.
  std::vector<MemberTrust> present = {};
  std::vector<MemberTrust> next = {};
  /// The CA files that were written after this node's etcd started.
  Strings newer_authorities = {};
  /// The peer certificate that this node's etcd shows, and the one in the file that its flags name; in PEM.
  std::string shown = {};
  std::string on_disk = {};
};
TrustView observe_running_trust(const World& world, const NodeView& node, const cluster::Survey& survey);

/// Of each healthy voter that tells, at one revision if all of them still have that.
std::map<etcd::Id, etcd::Hash> observe_hashes(const etcd::Client& client, const cluster::Survey& survey,
                                              Duration timeout);

}  // namespace etcdboot::phases
