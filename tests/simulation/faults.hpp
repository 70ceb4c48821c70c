#pragma once

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {

/// All that goes wrong in a world. It must outlive the stories, since a fault may end after them.
class Faults {
 public:
  explicit Faults(World& world) : world_(world), random_(world.random) {}

  /// One fault of the hosts, the network or etcd, mostly at `node`. It lasts for a while, or until `end_all`.
  void strike(Node& node);
  /// Likewise, but none that takes data or certificates away.
  void strike_for_a_while(Node& node);
  /// Arms a fault for some step of the process. If `spares_others`, it touches only that process and its host.
  void set_trap(Process& process, bool spares_others);
  /// Both harm only upkeep that does not look first.
  void tighten_data_disk(Node& node);
  void jump_clock(Node& node);
  /// A majority of the voters goes down.
  void break_quorum(Node& survivor);
  /// The node's data is gone, or all of its disk.
  void lose_disk(Node& node);
  /// A new machine takes the node's place, empty or with its volume. Its mount and its name may be late.
  void replace_machine(Node& node, bool keeps_volume);
  /// Ends all that ends without a command. Lost data, expired certificates and alarms stay.
  void end_all();

 private:
  void record(const Node& node, const std::string& fault, const std::string& detail = "");
  void undo_later(std::function<void()> undo);
  void strike_host(Node& node);
  void strike_process(Process& process);

  void cut_power(Node& node);
  void partition(Node& node);
  void fill_disk(Node& node);
  void break_runtime(Node& node);
  void stop_kubelet(Node& node);
  void crash_etcd(Node& node);
  void damage_data(Node& node);
  void expire_certificates(Node& node);
  void deny_access(Node& node);
  void break_dns(Node& node);
  void raise_alarm(Node& node);
  void hold_lock(Node& node);

  World& world_;
  Random& random_;
};

/// The lease of a lock that some other host holds for good.
constexpr std::uint64_t foreign_lease = 7;

}  // namespace etcdboot::sim
