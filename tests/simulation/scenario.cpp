#include "tests/simulation/scenario.hpp"

#include <fmt/core.h>

#include "tests/simulation/faults.hpp"

namespace etcdboot::sim {
namespace {

/// The disks of a cluster that the real commands have made, for many seeds to start from.
struct Beginning {
  std::vector<FileSystem> disks;
  pki::Pair authority;
  std::string snapshot;
  std::size_t writes = 0;
  Outcome outcome;
};

Beginning make_beginning(const Founding& founding, std::size_t members) {
  Counts ignored;
  World world(members, members, ignored);
  Operator person(world, founding);
  std::vector<ProcessPointer> runs;
  for (auto& node : world.nodes) {
    if (const auto init = person.init(node)) runs.push_back(world.start(node, *init));
  }
  world.await_commands();
  for (auto& node : world.nodes) {
    if (const auto join = node.pod() ? std::nullopt : person.join(node, false)) runs.push_back(world.run(node, *join));
  }
  runs.push_back(world.run(world.nodes.front(), {"snapshot save", {snapshot_file}}));
  person.collect_from(world.nodes.front());
  if (!std::ranges::all_of(runs, &Process::has_succeeded)) world.fail("a quiet founding succeeds", "a command failed");
  Beginning beginning{{}, person.authority, person.snapshot, world.writes, {world.verdict, world.trace}};
  for (auto& node : world.nodes) {
    node.disk.erase("/var/log/pods");
    beginning.disks.push_back(node.disk.copy());
  }
  return beginning;
}

const Beginning& beginning_of(const Founding& founding, std::size_t members) {
  static std::map<std::pair<Founding, std::size_t>, Beginning> known;
  const std::pair key{founding, members};
  if (!known.contains(key)) known.emplace(key, make_beginning(founding, members));
  return known.at(key);
}

void start_from(const Beginning& beginning, std::size_t members, World& world, Operator& person) {
  person.authority = beginning.authority;
  person.snapshot = beginning.snapshot;
  world.writes = beginning.writes;
  for (std::size_t i = 0; i < members; ++i) world.nodes[i].disk = beginning.disks[i].copy();
}

Outcome adoptions(std::uint64_t seed, bool is_verbose, Counts& counts, bool rehearses) {
  Random random(seed);
  const auto members = random.pick<std::size_t>({1, 2, 3, 3, 3, 5});
  const auto& beginning = beginning_of({}, members);
  World world(random.next(), members, counts);
  world.is_verbose = is_verbose;
  world.first_date += 24h / 1s;
  world.rehearses = rehearses;
  Faults faults(world);
  for (auto& node : world.nodes) node.disk = beginning.disks[node.index].copy();
  tell_adoption_story(world, faults);
  return {world.verdict, world.trace};
}

}  // namespace

Outcome run_adoptions(std::uint64_t seed, bool is_verbose, Counts& counts) {
  return adoptions(seed, is_verbose, counts, false);
}

Outcome run_seed(std::uint64_t seed, bool is_verbose, Counts& counts) {
  using Method = Founding::Method;
  Random random(seed);
  Founding founding{random.pick({Method::alone, Method::alone, Method::alone, Method::list, Method::srv})};
  if (founding.method != Method::alone) founding.founders = random.pick<std::size_t>({2, 3, 3, 3});
  if (random.percent(55)) founding.image_tag = random.pick({"3.5.32-0", "3.6.5-0"});
  const auto members = std::max(founding.founders, random.pick<std::size_t>({1, 1, 2, 2, 3, 3, 3, 3, 4, 5}));
  const auto* beginning = random.percent(88) ? &beginning_of(founding, members) : nullptr;
  if (beginning != nullptr && beginning->outcome.verdict) return beginning->outcome;

  World world(random.next(), std::min(most_nodes, members + random.below(2)), counts);
  world.is_verbose = is_verbose;
  world.first_date += 24h / 1s;
  Operator person(world, founding);
  Faults faults(world);
  ++counts[fmt::format("start {}, {} nodes", beginning != nullptr ? "from a cluster" : "from nothing",
                       world.nodes.size())];
  if (beginning != nullptr) {
    start_from(*beginning, members, world, person);
    const bool has_kubeadm = random.percent(25);
    const bool has_balancer = random.percent(30);
    if (has_kubeadm) ++counts["start beside API servers"];
    for (std::size_t i = 0; i < members; ++i) {
      if (has_kubeadm) world.nodes[i].kubelet.add_api_server(has_balancer);
      world.power_on(world.nodes[i]);
    }
    world.scheduler.run_for(10s);
  }
  if (beginning != nullptr && seed % trust_period == 0) {
    tell_trust_story(world, person, faults);
    return {world.verdict, world.trace};
  }
  if (beginning != nullptr && members > 1 && seed % history_period == 1) {
    tell_history_story(world, person, faults);
  } else {
    tell_story(world, person, faults, beginning != nullptr ? Start::from_cluster : Start::from_nothing,
               2 + random.below(3));
  }
  if (!world.verdict) faults.end_all();
  if (!world.verdict) repair(world, person);
  return {world.verdict, world.trace};
}

Outcome run_rehearsals(std::uint64_t seed, bool is_verbose, Counts& counts) {
  if (seed % 20 == 3) return adoptions(seed, is_verbose, counts, true);
  Random random(seed);
  const auto members = random.pick<std::size_t>({0, 1, 2, 3, 3, 3});
  World world(random.next(), members + 1, counts);
  world.is_verbose = is_verbose;
  world.first_date += 24h / 1s;
  Founding founding;
  if (seed % 4 == 1) founding.image_tag = "3.6.5-0";
  Operator person(world, founding);
  Faults faults(world);
  if (members > 0) start_from(beginning_of(founding, members), members, world, person);
  for (std::size_t i = 0; i < members; ++i) world.power_on(world.nodes[i]);
  world.scheduler.run_for(10s);
  world.rehearses = true;
  if (members > 0 && seed % 2 == 0) {
    tell_trust_story(world, person, faults);
  } else {
    tell_story(world, person, faults, members > 0 ? Start::from_cluster : Start::from_nothing, 6);
  }
  return {world.verdict, world.trace};
}

Outcome run_reset_in_pass(std::uint64_t seed, bool is_verbose, Counts& counts) {
  const auto& beginning = beginning_of({}, 3);
  World world(seed, 3, counts);
  world.is_verbose = is_verbose;
  Operator person(world, {});
  for (auto& node : world.nodes) {
    node.disk = beginning.disks[node.index].copy();
    world.power_on(node);
  }
  world.scheduler.run_for(10s);
  auto& node = world.nodes.back();
  world.run(node, person.upload_for_timers(node, "max-snapshots=7"));
  world.run(node, {"apply"});

  const auto pass = world.start(node, {"maintain"});
  world.scheduler.run_for(world.random.between(0ms, 30ms));
  pass->freeze(1min);
  world.run(node, {"reset", {"--local"}});
  const auto leader = world.raft.serving_leader();
  if (leader && leader->state.get("/etcdboot/reports/0").revision != 0)
    world.fail("a pass stops once its node is reset", "it has reported for none");
  if (!node.pod() && text::has(pass->output, "peer key"))
    world.fail("a pass stops once its node is reset", "it has gone on");
  return {world.verdict, world.trace};
}

}  // namespace etcdboot::sim
