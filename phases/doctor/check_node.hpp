#pragma once

#include "phases/doctor/observe.hpp"

/// What `doctor` finds on this node, which has a member. Each finding has a command wherever one is safe to name.
namespace etcdboot::phases {

/// Why the member does not serve, if that lies with this node: its data, its process, or its place in the list.
Findings diagnose_member(const NodeView& node, const cluster::Survey& survey, const ProcessView& process);
/// Reports unfinished work, and files of ours that are damaged.
Findings diagnose_files(const NodeView& node, const ProcessView& process);
/// Reports certificates that have expired, or that differ from those that the running members have loaded.
Findings diagnose_trust(const NodeView& node, const TrustView& trust);
/// The cluster lists the member at its real peer URL, and other hosts can reach that URL.
Findings diagnose_peer_url(const NodeView& node, const cluster::Survey& survey, const net::Names& names);

/// Preflight's findings, each with its command if it has one.
Findings with_commands(Findings findings, const NodeView& node, const cluster::Survey& survey);

}  // namespace etcdboot::phases
