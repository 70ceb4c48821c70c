#pragma once

#include "lib/config/types.hpp"

/// Arithmetic on ClusterConfigurations, for keeping them as one stored document. It holds for every etcd version.
namespace etcdboot::flags {

/// One document that renders as `clusters` do, laid over each other from low to high.
config::Cluster flatten(const std::vector<config::Cluster>& clusters);

config::Cluster without_founding_flags(config::Cluster cluster);

/// What `cluster` says that `base` does not say already.
config::Cluster subtract(config::Cluster cluster, const config::Cluster& base);

/// Takes a flag out of `etcd`, however it is spelled, also as a variable. False if it was not there.
bool forget_flag(config::LocalEtcd& etcd, const std::string& name);

}  // namespace etcdboot::flags
