#pragma once

#include "lib/cluster/history.hpp"
#include "lib/host/files.hpp"

namespace etcdboot::node {

/// What this node last saw of its cluster while that had quorum. It outlasts a reset, since a restore follows one.
struct LastSeen {
  cluster::History history = {};
  /// When, to within some minutes.
  std::time_t time = 0;
  /// Those under which the cluster listed this node's member.
  net::Urls peer_urls = {};
  /// A ClusterConfiguration with the backup section of the stored config, and the order of that upload.
  std::string backup = {};
  std::uint64_t upload_order = 0;
  /// The peer URLs of the other members.
  net::Urls others = {};
};

/// Empty if it is damaged, or is of another cluster than `cluster_id`; that is 0 on a node which has no member.
LastSeen load_last_seen(const host::Files& files, etcd::Id cluster_id);
/// It touches no file that says this already, of a time at most `slack` earlier.
void save_last_seen(const host::Files& files, const LastSeen& seen, Duration slack);
void clear_last_seen(const host::Files& files);

}  // namespace etcdboot::node
