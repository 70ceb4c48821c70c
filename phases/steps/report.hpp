#pragma once

#include "phases/engine/executor.hpp"
#include "phases/views/shared.hpp"

namespace etcdboot::phases {

/// Writes this node's report, unless the cluster has it already. Its certificates then go on record too.
void send_report(const World& world, etcd::Client& client, const NodeView& node, const cluster::Report& report);
/// Sends the report that the node's files give, through its own member, and notes what it has seen of the cluster.
void send_report(const World& world);
/// Notes on the node what a quorum says of its cluster, for when the cluster is gone. A note that is right and at most
/// `slack` old stays. A cluster that lacks the record of its history gets it from the node on which it began.
void note_last_seen(const World& world, etcd::Client& client, const NodeView& node, Duration slack = 10min);
/// Sends the node's report as housekeeping, at the end of a command that may have changed the node. A failure is only
/// shown with `-v`.
void report_quietly(const Executor& executor);

/// Drops them from etcd, and from `reports`.
void drop_reports_of_former_members(etcd::Client& client, const cluster::Survey& survey, cluster::Reports& reports);

}  // namespace etcdboot::phases
