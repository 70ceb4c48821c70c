#pragma once

#include "phases/engine/executor.hpp"

/// `certs renew` on a node without the CA key.
namespace etcdboot::phases {

/// Asks through etcd for these certificates of this node's member, waits for a node with the CA key to answer, and
/// writes them; the same step then calls `afterwards`. False, with nothing changed, if the cluster does not answer or
/// no healthy member reports that key.
bool renew_through_etcd(Executor& executor, const std::string& directory, const std::vector<pki::Role>& roles,
                        const std::function<void()>& afterwards);

}  // namespace etcdboot::phases
