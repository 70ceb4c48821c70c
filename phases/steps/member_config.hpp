#pragma once

#include "lib/certs/order.hpp"
#include "lib/render/render.hpp"
#include "phases/engine/checker.hpp"

namespace etcdboot::phases {

/// The given config, less any document that describes another node. Throws if the files have problems.
UserConfig read_member_config(const World& world, const ConfigSources& sources);
/// Drops the documents that describe another node from config that has been read already.
void narrow_to_member(const World& world, UserConfig& user);

/// A new CA would cut a member off from its peers and clients, so only a new cluster may get one.
enum class MissingCa { refuse, make };
/// A member's certificates for these needs, from those that it has and from an invite, as `trust` or a newer record
/// among them asks.
certs::TrialCertificates try_member_certificates(const World& world, pki::Bundle have, const pki::Needs& needs,
                                                 const std::optional<cluster::Invite>& invite,
                                                 const cluster::Trust& trust, MissingCa missing_ca = MissingCa::refuse);
/// Whether this host can run the rendered member, with these certificates if there are any, and with room for a
/// database of this size. The ports of `running` count as free.
Findings check_host_for(const Checker& checker, const render::Plan& rendered,
                        const std::optional<member::Spec>& running, const pki::Bundle& certificates,
                        std::uint64_t database_bytes = 0);

}  // namespace etcdboot::phases
