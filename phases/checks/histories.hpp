#pragma once

#include "phases/views/copies.hpp"

/// What is wrong where two copies of the data run, and how to get back to one.
namespace etcdboot::phases {

/// Listed members, slots and former members all serve this history, under one leader.
Findings check_one_history(const CopiesView& copies);
/// Why this node's copy and the other copy cannot both stay; nothing if they are one cluster.
Findings check_against(const cluster::Copy& own, const RunningCopy& other);

}  // namespace etcdboot::phases
