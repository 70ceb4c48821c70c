#pragma once

#include <functional>

#include "lib/supervisor/format.hpp"

/// The part of adopting a member that is the same for a pod and a unit.
namespace etcdboot::supervisor {

/// The document that moves `plain`'s certificates to where `installed` has them.
config::Cluster adopt_certificates_dir(const member::Spec& installed, const member::Spec& plain);
/// Adds to `etcd` the variables and flags in which `installed` differs. `plain` renders with `etcd` as it is by then.
void adopt_settings(const member::Spec& installed, const std::function<member::Spec()>& plain, config::LocalEtcd& etcd,
                    Adopted& adopted);
/// Puts the documents into the layer. False if there is nothing to keep.
bool add_adopted_source(const config::Cluster& cluster, const config::Node& node, Adopted& adopted);

}  // namespace etcdboot::supervisor
