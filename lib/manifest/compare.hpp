#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/doc/value.hpp"
#include "lib/member/spec.hpp"

/// Comparing two etcd pods by what the kubelet runs, and not by how they are written.
namespace etcdboot::manifest {

/// The pod in a canonical form, which is equal for all the ways to write it.
doc::Value comparable(const doc::Value& pod);

/// The parts that differ, except etcd's flags, variables and image. Each shows only its changed fields, with secrets
/// masked.
std::vector<member::PartChange> part_changes(const doc::Value& from, const doc::Value& to);

}  // namespace etcdboot::manifest
