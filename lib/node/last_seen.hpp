#pragma once

#include "lib/cluster/history.hpp"
#include "lib/host/files.hpp"

namespace etcdboot::node {

/// What this node last saw of its cluster while the cluster had quorum. A reset keeps it, since a restore may follow.
struct LastSeen {
  cluster::History history = {};
  /// When the node saw this, to within some minutes.
  std::time_t time = 0;
  /// The peer URLs under which the cluster listed this node's member.
  net::Urls peer_urls = {};
  /// A ClusterConfiguration with the backup section of the stored config, and the order of that upload.
  std::string backup = {};
  std::uint64_t upload_order = 0;
  /// The peer URLs of the other members.
  net::Urls others = {};
};

/// Empty if the file is damaged, or is for another cluster than `cluster_id`. Pass 0 on a node that has no member.
LastSeen load_last_seen(const host::Files& files, etcd::Id cluster_id);
/// Skips the write if the file has the same content, and its time is at most `slack` earlier.
void save_last_seen(const host::Files& files, const LastSeen& seen, Duration slack);
void clear_last_seen(const host::Files& files);

}  // namespace etcdboot::node
