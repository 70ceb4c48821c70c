#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/doc/value.hpp"
#include "lib/member/spec.hpp"

/// Comparing two etcd pods by what the kubelet runs, and not by how they are written.
namespace etcdboot::manifest {

/// One spelling for all the ways to write this pod.
doc::Value comparable(const doc::Value& pod);

/// The parts that differ, etcd's flags, variables and image apart. Each shows only the fields that do, secrets masked.
std::vector<member::PartChange> part_changes(const doc::Value& from, const doc::Value& to);

}  // namespace etcdboot::manifest
