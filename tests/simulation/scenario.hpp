#pragma once

#include <cstdint>
#include <optional>

#include "tests/simulation/operator.hpp"

namespace etcdboot::sim {

struct Outcome {
  std::optional<Verdict> verdict;
  Strings trace;

  bool has_failed() const { return verdict && !verdict->invariant.empty(); }
};

/// One whole story: a cluster, some commands among faults, and the repair. It depends on nothing but the seed.
Outcome run_seed(std::uint64_t seed, bool is_verbose, Counts& counts);

/// With the faults ended, follows what etcdboot advises until the cluster is healthy, or fails the world.
void repair(World& world, Operator& person);

}  // namespace etcdboot::sim
