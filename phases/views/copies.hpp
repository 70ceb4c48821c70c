#pragma once

#include "lib/cluster/history.hpp"
#include "lib/etcd/peer.hpp"
#include "phases/views/cluster.hpp"

/// The copies of the data that run where this node's cluster should, or once did.
namespace etcdboot::phases {

struct RunningCopy {
  cluster::Copy copy;
  /// The peer ports on which it has answered.
  net::Urls urls = {};
  /// Whether one of `urls` is a listed member's or a slot's, and not only a former member's.
  bool is_in_the_way = false;
  /// By how many the members that have answered fall short of a majority.
  int short_of_majority = 0;
};

/// Adds what the member that answers tells of its revision, history and leader. The rest stays as it is.
void ask_about_copy(etcd::Client& client, cluster::Copy& copy);
/// One copy for each cluster among the answers, and for each list of members that the cluster gives.
std::vector<RunningCopy> observe_running_copies(const World& world, const std::vector<etcd::PeerAnswer>& answers,
                                                const net::Tls& client_tls);

struct CopiesView {
  /// The cluster of the survey.
  cluster::Copy own = {};
  std::vector<RunningCopy> others = {};
};
/// Asks the listed members that are in doubt, the SRV records' targets and the former members. `node` is empty if the
/// user has named the cluster by its endpoints.
CopiesView observe_copies(const World& world, const NodeView& node, const ClusterAccess& access,
                          const cluster::Survey& survey);

}  // namespace etcdboot::phases
