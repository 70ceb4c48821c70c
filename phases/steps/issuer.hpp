#pragma once

#include "phases/engine/checker.hpp"
#include "phases/views/cluster.hpp"

/// No certificate is issued that the running members would turn away for its issuer. Both functions ask them only if
/// the issuer changes.
namespace etcdboot::phases {

/// Checks `next` before it replaces the certificates in `directory`. `rotated` is what a stage of a rotation makes of
/// the present certificates; that stage has passed a gate of its own.
Findings check_issuer(const Checker& checker, const std::string& directory, const pki::Bundle& next,
                      const std::optional<pki::Bundle>& rotated = {});
/// Checks the certificates of an invite. Throws a preflight Error if a member refuses them. A silent member gets only a
/// warning, since the command that takes the invite asks again.
void require_trusted_invite(Checker& checker, const NodeView& node, const cluster::Survey& survey,
                            const pki::Bundle& invited);

}  // namespace etcdboot::phases
