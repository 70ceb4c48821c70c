#pragma once

#include <map>

#include "lib/config/types.hpp"
#include "lib/host/system.hpp"
#include "lib/node/state.hpp"

/// Where a node's own layer keeps a value of the stored config from running.
namespace etcdboot::layers {

/// Values as they may be shown, by the name of their flag, variable or field.
using NamedValues = std::map<std::string, std::string>;

NamedValues values_in(const config::Cluster& cluster);
/// What the node's layer sets, for its report. Of the variables it lists only those that the stored config has too.
std::vector<cluster::OwnValue> own_values(const node::State& state, const host::Facts& facts);
/// Those of `own` that hide another value among `uploaded`.
std::vector<cluster::OwnValue> overriding(const std::vector<cluster::OwnValue>& own, const NamedValues& uploaded);

}  // namespace etcdboot::layers
