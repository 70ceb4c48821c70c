#pragma once

#include "lib/render/render.hpp"
#include "phases/views/host.hpp"

/// Whether this host can run a member. docs/refusals.md lists the checks.
namespace etcdboot::phases {

/// Names resolve, the supervisor works, the ports are free, and there is room for a WAL and a database of this size.
Findings check_host(const HostView& host, const member::Spec& member, const flags::Machine& machine,
                    const net::Urls& peers, std::uint64_t database_bytes);
Findings check_mounted(const Strings& missing_mounts);
/// For a founding: no other etcd's data lies below the data folder.
Findings check_no_data_below(const Strings& others_below);
Findings check_no_data(const DataView& data);
/// A member that moves from `before` to `after` finds its data there.
Findings check_same_data(const member::Spec& old, const DataView& before, const DataView& after);
/// No certificate is from the future.
Findings check_clock(const pki::Bundle& certificates, std::time_t now);
/// No certificate is from the future, the files that flags name exist, each key matches its certificate, and the flags
/// allow the names in the certificates.
Findings check_certificates(const HostView& host, const member::Spec& member, const pki::Bundle& certificates,
                            std::time_t now);
/// Each peer takes a fresh connection from this node.
Findings check_peers(const std::vector<PeerView>& peers);
/// Each peer takes a fresh connection from this node, and the flags of `member` allow each peer's name.
Findings check_peers(const std::vector<PeerView>& peers, const member::Spec& member);

}  // namespace etcdboot::phases
