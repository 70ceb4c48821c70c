#pragma once

#include <cstdint>
#include <optional>

#include "tests/simulation/faults.hpp"
#include "tests/simulation/operator.hpp"

namespace etcdboot::sim {

struct Outcome {
  std::optional<Verdict> verdict;
  Strings trace;

  bool has_failed() const { return verdict && !verdict->invariant.empty(); }
};

/// One whole story: a cluster, some commands among faults, and the repair. It depends on nothing but the seed.
Outcome run_seed(std::uint64_t seed, bool is_verbose, Counts& counts);

/// A story that random seeds seldom give: a pass of `maintain` stalls, and its node is reset meanwhile.
Outcome run_reset_in_pass(std::uint64_t seed, bool is_verbose, Counts& counts);
/// Another tool's cluster under systemd, whose members are adopted and given back among faults.
Outcome run_adoptions(std::uint64_t seed, bool is_verbose, Counts& counts);
/// A cluster without faults, in which each command runs first as a dry run and then for real.
Outcome run_rehearsals(std::uint64_t seed, bool is_verbose, Counts& counts);

enum class Start { from_nothing, from_cluster };
/// Founds the cluster if there is none, and then plays so many `steps` of commands and faults.
void tell_story(World& world, Operator& person, Faults& faults, Start start, std::size_t steps);

/// Each seed that is a multiple of this tells the story below.
constexpr std::uint64_t trust_period = 20;
/// For a cluster that runs: revocations and rotations among faults, and then their end.
void tell_trust_story(World& world, Operator& person, Faults& faults);

/// For nodes that are off, and whose disks have a member's certificates.
void tell_adoption_story(World& world, Faults& faults);

/// With the faults ended, follows what etcdboot advises until the cluster is healthy, or fails the world.
void repair(World& world, Operator& person);
/// Runs `doctor` on the node, and one of the commands that it prints. Returns whether that has succeeded.
bool follow_run_line(World& world, Operator& person, Node& node);

/// Each seed that is one above a multiple of this, and has several members, tells the story below.
constexpr std::uint64_t history_period = 5;
/// Restores and recoveries whose old members return, and volumes that come back from older disk snapshots.
void tell_history_story(World& world, Operator& person, Faults& faults);

}  // namespace etcdboot::sim
