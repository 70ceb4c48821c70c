#pragma once

#include "lib/cluster/trust.hpp"
#include "lib/render/render.hpp"
#include "phases/checks/certificates.hpp"
#include "phases/engine/executor.hpp"
#include "phases/views/user_config.hpp"

/// What the commands that render a member share.
namespace etcdboot::phases {

/// The given config, less any document that describes another node. Throws if the files have problems.
UserConfig read_member_config(const World& world, const ConfigSources& sources);
/// Likewise, for config that has been read.
void narrow_to_member(const World& world, UserConfig& user);

/// A member's certificates for these needs, from those that it has and from an invite, as `trust` or a newer record
/// among them asks. A new CA would cut it off from its peers and clients, so one is made only if `may_make_ca`.
Certificates member_certificates(const Executor& executor, pki::Bundle have, const pki::Needs& needs,
                                 const std::optional<cluster::Invite>& invite, const cluster::Trust& trust,
                                 bool may_make_ca = false);
/// `needs` for this run. A dry run throws its keys away, and so makes the quickest.
pki::Needs needs_of_run(const Executor& executor, pki::Needs needs);
/// A dry run may be for another node, or for a copy of one.
bool can_check_host(const Executor& executor, const render::Plan& plan);

}  // namespace etcdboot::phases
