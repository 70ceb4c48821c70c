#pragma once

#include "lib/config/types.hpp"

/// Merges and subtracts ClusterConfigurations, to keep them as one stored document. The results hold for every etcd
/// version.
namespace etcdboot::flags {

/// One document that renders the same as `clusters` do when layered from lowest to highest.
config::Cluster flatten(const std::vector<config::Cluster>& clusters);

config::Cluster without_founding_flags(config::Cluster cluster);

/// `cluster` without the settings that `base` has too.
config::Cluster subtract(config::Cluster cluster, const config::Cluster& base);

/// Removes a flag from `etcd`, under any of its names and also as a variable. False if it was not there.
bool forget_flag(config::LocalEtcd& etcd, const std::string& name);

}  // namespace etcdboot::flags
