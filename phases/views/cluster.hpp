#pragma once

#include "lib/cluster/survey.hpp"
#include "phases/views/credentials.hpp"
#include "phases/views/target.hpp"

namespace etcdboot::phases {

/// The way from this node into its cluster. It has not connected yet.
struct ClusterAccess {
  etcd::Client client;
  cluster::Leads leads;

  cluster::Survey survey(Duration patience = 0s) { return cluster::take_survey(client, leads, patience); }
  /// A survey that waits out an election, if `timeout` allows.
  cluster::Survey survey_briefly(Duration timeout) { return survey(std::min<Duration>(timeout, 3s)); }
  cluster::Survey with_versions(cluster::Survey survey) const {
    return cluster::with_versions(std::move(survey), client, leads.peer_tls);
  }
};
/// Uses only `endpoints` if there are any; else this node's member, and all others that the node has heard of.
ClusterAccess access_cluster(const World& world, const NodeView& node, const net::Urls& endpoints = {});
etcd::Client own_client(const World& world, const member::Spec& member);
/// One member for a long read, and the cluster's revision, which that member has reached.
struct ReadingMember {
  etcd::Client client;
  std::uint64_t revision = 0;
};
/// A follower if one answers, since that holds up no write; and of those this node's own.
ReadingMember choose_reading_member(const etcd::Client& client, const cluster::Survey& survey, etcd::Id own);
/// Checks that this node's etcd, if it serves, still has the database that lies at its path. A mount may have covered
/// the file, or someone may have moved it; a restart would then drop all that only the process has.
Findings check_holds_database(const World& world, const NodeView& node);
/// For a node that fails `check_holds_database`: a view of its process, and not of the files at its path.
NodeView as_its_process_is(const World& world, NodeView node);

/// This node's member in the survey, or null.
const cluster::MemberHealth* find_own(const World& world, const NodeView& node, const cluster::Survey& survey);
/// If this node's member is not healthy and its etcd does not stay up: etcd's fatal line, or else its last. `node` then
/// has its data as closed, also if one of its short runs had it open.
std::string observe_exit_message(const World& world, NodeView& node, const cluster::Survey& survey);
/// The metrics of each member that answers. All are asked at once.
std::map<etcd::Id, etcd::Metrics> observe_metrics(const etcd::Client& client, const cluster::Survey& survey);

/// The SRV records, if the settings have `discovery-srv`.
net::SrvAnswer look_up_srv(const World& world, const flags::Settings& settings);

}  // namespace etcdboot::phases
