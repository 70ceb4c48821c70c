#pragma once

#include "lib/doc/value.hpp"

/// Kubernetes' strategic merge patch, for pods: lists such as `containers` and `env` merge item by item.
namespace etcdboot::manifest {

/// Throws an Error if the patch is malformed.
doc::Value strategic_merge(const doc::Value& target, const doc::Value& patch);

enum class Deletions { kept, left_out };
/// The patch that turns the map `from` into `to`; an empty map if they are equal.
doc::Value strategic_diff(const doc::Value& from, const doc::Value& to, Deletions deletions);

}  // namespace etcdboot::manifest
