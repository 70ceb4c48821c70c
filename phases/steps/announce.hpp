#pragma once

#include "lib/etcd/peer.hpp"
#include "phases/checks/founders.hpp"
#include "phases/engine/executor.hpp"

/// Agreeing with other nodes where there is no etcd to hold a lock: each says on its peer port what it is about to do.
namespace etcdboot::phases {

/// While this lives, nodes with a certificate from the member's CA hear the announcement. etcd must not run.
using Announcing = std::vector<std::unique_ptr<Background>>;
Announcing announce(const World& world, const member::Spec& member, const etcd::Announcement& announcement);
/// Announces with these certificates, which need not be on disk.
Announcing announce(const World& world, const member::Spec& member, const etcd::Announcement& announcement,
                    const pki::Bundle& certificates);
/// Says "empty", and returns only when every other founder has shown that it holds no history of which this node was
/// part. A refused connection is also what a rebooting member gives, so no time-out leads to founding.
void hold_roll_call(Executor& executor, const render::Plan& plan, const Founders& founders);

}  // namespace etcdboot::phases
