#pragma once

#include "lib/cluster/survey.hpp"
#include "lib/cluster/trust.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

/// The certificates on record in etcd, with those that this node has or has issued; by name, and then by age.
cluster::IssuedList observe_issued(const World& world, const NodeView& node, etcd::Client& client,
                                   const cluster::Trust& trust);
/// The certificates that this node has issued in this cluster.
cluster::IssuedList observe_issued_here(const World& world, const NodeView& node, const cluster::Trust& trust);
/// The certificates of the node's member.
cluster::IssuedList own_issued(const NodeView& node);

/// The addresses of the Kubernetes API servers that use this etcd now, and are on no member's host.
Strings observe_outside_api_servers(const World& world, etcd::Client& client, const cluster::Survey& survey);

}  // namespace etcdboot::phases
