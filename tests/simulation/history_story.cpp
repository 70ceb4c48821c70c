// A story in which several copies of the data exist at once.
#include <fmt/core.h>

#include "tests/simulation/faults.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

class HistoryStory {
 public:
  HistoryStory(World& world, Operator& person, Faults& faults)
      : world_(world), random_(world.random), person_(person), faults_(faults) {}

  void tell() {
    for (auto steps = 1 + random_.below(3); steps > 0 && !world_.verdict && is_whole(); --steps) {
      if (random_.percent(60)) take_disk_snapshot();
      write_some();
      random_.percent(65) ? fork_and_return() : replace_a_machine();
      if (!disk_snapshots_.empty() && !world_.verdict && is_whole() && random_.percent(70)) bring_old_volume();
    }
  }

 private:
  bool has_slot(const Node& node) const {
    return person_.founding().method != Founding::Method::alone && node.index < person_.founding().founders;
  }

  bool runs_old_history(const Node& node) const {
    const auto etcd = node.etcd();
    return etcd && world_.invariants.has_ended(*etcd);
  }

  // Every member serves, and no other etcd runs.
  bool is_whole() {
    world_.scheduler.run_for(30s);
    const auto serving = person_.serving_nodes();
    return !serving.empty() && serving.size() == world_.invariants.cluster().members.size() &&
           std::ranges::all_of(world_.nodes, [&](Node& node) {
             return !node.has_journal() && (contains(serving, &node) || (!node.pod() && !node.wal()));
           });
  }

  void write_some() {
    for (auto writes = 1 + random_.below(4); writes > 0; --writes) world_.write_as_client();
  }

  void take_disk_snapshot() {
    auto* node = random_.pick(person_.serving_nodes());
    if (!has_slot(*node)) return;
    world_.note(*node, "a snapshot is taken of its volume");
    disk_snapshots_[node->index] = FileSystem::copy_of(*node->disk.find(data_dirs.front()));
  }

  void set_cut_off(Node& node, Ports ports) {
    for (auto& other : world_.nodes) {
      if (&other != &node) node.blocked.at(other.index) = other.blocked.at(node.index) = ports;
    }
    world_.disturb();
    world_.raft.reconnect();
  }

  // All at once, as after a boot, and some of them with a fault.
  void run_up(const std::vector<Node*>& nodes, std::size_t trap_chance) {
    std::vector<std::pair<Node*, std::optional<Command>>> commands;
    for (auto* node : nodes) commands.emplace_back(node, node->is_on ? person_.up(*node) : std::nullopt);
    for (const auto& [node, command] : commands) {
      if (!command || !node->is_on) continue;
      // A kubelet may wait 34 s on its API server.
      auto patient = *command;
      append(patient.arguments, {"--timeout", "50s"});
      const auto process = world_.start(*node, patient);
      if (random_.percent(trap_chance)) faults_.set_trap(*process, true);
      world_.scheduler.run_for(random_.percent(60) ? random_.between(0ms, 20ms) : random_.between(0s, 6s));
    }
    world_.await_commands();
    if (trap_chance > 0) faults_.end_all();
  }

  void replace_a_machine() {
    auto* node = random_.pick(person_.serving_nodes());
    if (!has_slot(*node) || world_.invariants.cluster().voters() < 3) return;
    world_.note(*node, "is replaced by an empty machine");
    world_.wipe(*node);
    run_up({node}, 0);
  }

  // The others are off, or go on behind a partition.
  void fork_and_return() {
    auto others = person_.serving_nodes();
    auto& node = *random_.pick(others);
    std::erase(others, &node);
    if (others.empty()) return;
    world_.invariants.let_members_return();
    const bool is_partition = random_.percent(30);
    world_.note(node, is_partition ? "! is cut off" : "! loses the other members");
    if (is_partition) set_cut_off(node, both_ports);
    for (auto* other : is_partition ? std::vector<Node*>() : others) world_.power_off(*other);
    if (random_.percent(50)) world_.power_off(node);
    world_.power_on(node);
    world_.scheduler.run_for(8s);
    const auto command = random_.percent(65) ? Command{"recover"} : person_.restore(node);
    const bool has_forked = command && world_.run(node, *command)->has_succeeded();
    ++world_.counts[has_forked ? "history forks" : "history does not fork"];
    if (!has_forked) return faults_.end_all();
    write_some();
    if (random_.percent(50)) take_disk_snapshot();
    set_cut_off(node, no_port);
    random_.percent(50) ? return_together(node, others) : return_in_turn(node, others);
  }

  void return_in_turn(Node& node, const std::vector<Node*>& others) {
    for (auto* other : others) {
      world_.power_on(*other);
      world_.scheduler.run_for(12s);
      const auto is_other_old = [&](const Node& each) { return &each != other && runs_old_history(each); };
      const bool is_alone = runs_old_history(*other) && std::ranges::none_of(world_.nodes, is_other_old);
      expect_faults(node, *other);
      const bool is_calm =
          random_.percent(60) && person_.serving_nodes().size() == world_.invariants.cluster().members.size();
      run_up({other}, is_calm ? 0 : 60);
      if (is_calm && is_alone && has_slot(node) && has_slot(*other)) expect_serving(*other, "an old member");
    }
  }

  void return_together(Node& node, const std::vector<Node*>& others) {
    for (auto* other : others) world_.power_on(*other);
    world_.scheduler.run_for(12s);
    for (auto* other : random_.percent(50) ? others : std::vector<Node*>()) write_through(*other);
    expect_faults(node, *random_.pick(others));
    run_up(others, 25);
  }

  void write_through(const Node& node) {
    if (const auto etcd = node.etcd()) world_.write_through(*etcd);
  }

  void expect_faults(Node& successor, Node& old) {
    if (!runs_old_history(old) || !contains(person_.serving_nodes(), &successor)) return;
    ++world_.counts["an old member returns"];
    for (auto* node : {&successor, &old}) {
      const auto process = world_.run(*node, {random_.pick<std::string>({"status", "doctor", "maintain"})});
      const auto is_named = [&](const char* id) { return text::has(process->output, id); };
      if (process->has_succeeded() || !(is_named("TwoClusters") || is_named(node == &old ? "Superseded" : "OldMember")))
        world_.fail("a second copy is a fault on both sides", node->name + " does not name it");
    }
  }

  void expect_serving(Node& node, const std::string& what) {
    world_.scheduler.run_for(5s);
    ++world_.counts["up brings in " + what];
    if (!contains(person_.serving_nodes(), &node)) world_.fail("up brings in " + what, node.name + " does not serve");
  }

  // The others run; or all are off until `up` has had its try; or the only one that runs has missed the last writes.
  void bring_old_volume() {
    const auto [index, volume] = *disk_snapshots_.begin();
    disk_snapshots_.erase(index);
    auto& node = world_.nodes[index];
    auto others = person_.serving_nodes();
    std::erase(others, &node);
    if (others.size() < 2 || !std::ranges::all_of(others, [&](const Node* each) { return has_slot(*each); })) return;
    write_as_leader();
    const bool are_others_off = random_.percent(50);
    auto* lagging = are_others_off && random_.percent(50) ? random_.pick(others) : nullptr;
    if (lagging != nullptr) {
      world_.note(*lagging, "! misses some writes");
      set_cut_off(*lagging, both_ports);
      world_.scheduler.run_for(5s);
      write_as_leader();
    }
    for (auto* other : others) {
      if (are_others_off && other != lagging) world_.power_off(*other);
    }
    world_.note(node, "! a new machine gets the old snapshot of its volume");
    world_.detach_volume(node);
    world_.mount_volume(node, volume);
    world_.invariants.on_old_volume(node);
    if (lagging != nullptr) set_cut_off(*lagging, no_port);
    world_.scheduler.run_for(random_.between(0s, 8s));
    if (are_others_off) {
      run_up({&node}, 0);
      write_through(node);
      faults_.end_all();
      world_.scheduler.run_for(30s);
    }
    run_up({&node}, 0);
    expect_serving(node, "a node with an old volume");
  }

  void write_as_leader() {
    if (const auto leader = world_.raft.serving_leader()) world_.write_through(*leader);
  }

  World& world_;
  Random& random_;
  Operator& person_;
  Faults& faults_;
  std::map<std::size_t, File> disk_snapshots_;
};

}  // namespace

void tell_history_story(World& world, Operator& person, Faults& faults) { HistoryStory(world, person, faults).tell(); }

}  // namespace etcdboot::sim
