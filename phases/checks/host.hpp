#pragma once

#include "lib/render/render.hpp"
#include "phases/views/host.hpp"

/// Whether this host can run a member. docs/refusals.md lists the checks.
namespace etcdboot::phases {

/// Names, the supervisor, ports, and room for a WAL and a database of this size.
Findings check_host(const HostView& host, const render::Plan& plan, const net::Urls& peers,
                    std::uint64_t database_bytes);
Findings check_mounted(const Strings& missing_mounts);

/// For a founding.
Findings check_no_data_below(const Strings& others_below);
Findings check_no_data(const DataView& data);
/// A member that moves from `before` to `after` finds its data there.
Findings check_same_data(const member::Spec& old, const DataView& before, const DataView& after);
/// No certificate is from the future.
Findings check_clock(const pki::Bundle& certificates, std::time_t now);
/// Likewise; and the files that flags name exist, each key matches its certificate, and the flags allow their names.
Findings check_certificates(const HostView& host, const member::Spec& member, const pki::Bundle& certificates,
                            std::time_t now);
/// Each peer takes a fresh connection from this node.
Findings check_peers(const std::vector<PeerView>& peers);
/// Likewise; and the flags of `member` allow each peer's name.
Findings check_peers(const std::vector<PeerView>& peers, const member::Spec& member);

}  // namespace etcdboot::phases
