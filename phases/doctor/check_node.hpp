#pragma once

#include "phases/doctor/observe.hpp"

/// What `doctor` finds on this node, which has a member. Each finding has a command wherever one is safe to name.
namespace etcdboot::phases {

/// Why the member does not serve, if that lies with this node: its data, its process, or its place in the list.
Findings diagnose_member(const NodeView& node, const cluster::Survey& survey, const ProcessView& process);

/// Unfinished work, and files of ours that are damaged.
Findings diagnose_files(const NodeView& node, const ProcessView& process);

/// Certificates that have ended, or that differ from what runs.
Findings diagnose_trust(const NodeView& node, const TrustView& trust);

/// The cluster lists the member where it is, and other hosts can reach that.
Findings diagnose_peer_url(const NodeView& node, const cluster::Survey& survey, const net::Names& names);

/// Preflight's findings, each with its command if it has one.
Findings with_commands(Findings findings, const NodeView& node);

}  // namespace etcdboot::phases
