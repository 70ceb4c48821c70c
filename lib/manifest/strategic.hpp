#pragma once

#include "lib/doc/value.hpp"

/// Kubernetes' strategic merge patch, for pods: lists such as `containers` and `env` merge item by item.
namespace etcdboot::manifest {

/// Throws an Error if the patch is malformed.
doc::Value strategic_merge(const doc::Value& pod, const doc::Value& patch);

/// The patch that turns the pod `from` into `to`; an empty map if they are equal.
doc::Value strategic_diff(const doc::Value& from, const doc::Value& to);

/// The value with which a patch replaces a list whole by `items`, where it would otherwise merge them in.
doc::Value replacing_list(std::vector<doc::Value> items);

}  // namespace etcdboot::manifest
