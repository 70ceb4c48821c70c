#include "tests/simulation/faults.hpp"

#include <fmt/core.h>

#include "lib/cluster/lock.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "tests/simulation/toy_pki.hpp"

namespace etcdboot::sim {
namespace {

struct FaultChoice {
  std::size_t weight;
  void (Faults::*strike)(Node&);
};

}  // namespace

void Faults::record(const Node& node, const std::string& fault, const std::string& detail) {
  ++world_.counts["fault " + fault];
  world_.note(node, "! " + fault + detail);
  world_.disturb();
}

// Short ones pass within a wait, and long ones outlast the lock's lease.
void Faults::undo_later(std::function<void()> undo) {
  if (random_.percent(35)) return;
  const auto delay = random_.percent(50) ? random_.between(500ms, 8s) : random_.between(22s, 60s);
  world_.scheduler.after(delay, [this, undo = std::move(undo)] {
    undo();
    world_.disturb();
    world_.raft.reconnect();
  });
}

void Faults::cut_power(Node& node) {
  if (!node.is_on) return;
  record(node, "power cut");
  world_.power_off(node);
  undo_later([this, &node] {
    if (node.is_on) return;
    world_.note(node, "is back on");
    world_.power_on(node);
  });
}

void Faults::partition(Node& node) {
  static const std::array<std::string, 4> port_names{"", "client port", "peer port", "both ports"};
  const auto ports = random_.pick({client_port, peer_port, peer_port, both_ports});
  const auto ways = random_.pick<std::string>({"in", "out", "both ways", "both ways"});
  const auto* only = random_.percent(25) ? &world_.nodes[random_.below(world_.nodes.size())] : nullptr;
  record(node, fmt::format("partition: {}, {}", port_names.at(ports), ways), only ? ", with " + only->name : "");
  const auto set = [this, &node, ways, only](Ports rule) {
    for (auto& other : world_.nodes) {
      if (&other == &node || (only != nullptr && &other != only)) continue;
      if (ways != "in") node.blocked.at(other.index) = rule;
      if (ways != "out") other.blocked.at(node.index) = rule;
    }
  };
  set(ports);
  world_.raft.reconnect();
  undo_later([this, &node, set] {
    world_.note(node, "its partition ends");
    set(no_port);
  });
}

void Faults::fill_disk(Node& node) {
  record(node, "full disk");
  node.is_disk_full = true;
  undo_later([&node] { node.is_disk_full = false; });
}

void Faults::tighten_data_disk(Node& node) {
  if (world_.rehearses) return;
  record(node, "full data disk");
  node.is_data_disk_tight = node.is_fragmented = true;
  undo_later([&node] { node.is_data_disk_tight = false; });
}

void Faults::jump_clock(Node& node) {
  if (world_.rehearses) return;
  node.clock_jump = random_.pick<Duration>({10min, 24h * 270, 24h * 400, -24h});
  record(node, "clock jump", fmt::format(" by {} minutes", node.clock_jump / 1min));
}

void Faults::break_runtime(Node& node) {
  const bool answers = random_.percent(50);
  record(node, answers ? "runtime answers with errors" : "runtime down");
  node.kubelet.runtime = answers ? Kubelet::Runtime::failing : Kubelet::Runtime::down;
  undo_later([&node] {
    node.kubelet.runtime = Kubelet::Runtime::up;
    node.kubelet.notice();
  });
}

void Faults::stop_kubelet(Node& node) {
  record(node, "kubelet down");
  node.kubelet.is_up = false;
  undo_later([&node] {
    node.kubelet.is_up = true;
    node.kubelet.notice();
  });
}

void Faults::crash_etcd(Node& node) {
  const auto etcd = node.etcd();
  if (!etcd) return;
  record(node, "etcd crashes");
  world_.raft.exit(*etcd, 137, "killed");
}

// The kubelet would start a founder's first manifest by itself on an empty disk, so that goes with the data.
void Faults::lose_disk(Node& node) {
  const auto pod = node.pod();
  if (!pod || !pod->joins || node.has_journal() || random_.percent(50)) {
    record(node, "whole disk lost");
    return world_.wipe(node);
  }
  record(node, "data lost");
  world_.power_off(node);
  node.disk.erase(pod->data_dir + "/member");
  world_.invariants.on_wipe(node, false);
  world_.power_on(node);
}

void Faults::replace_machine(Node& node, bool keeps_volume) {
  record(node, keeps_volume ? "new machine with the old volume" : "new, empty machine");
  const auto volume = keeps_volume ? world_.detach_volume(node) : nullptr;
  const auto after_a_while = [this, &node](const char* what, const std::function<void()>& step) {
    if (random_.percent(70)) return step();
    world_.scheduler.after(random_.between(1s, 30s), [this, &node, what, step] {
      world_.note(node, what);
      step();
      world_.disturb();
      world_.raft.reconnect();
    });
  };
  if (keeps_volume)
    after_a_while("its volume is mounted", [this, &node, volume] {
      if (!node.is_mounted) world_.mount_volume(node, volume);
    });
  if (!keeps_volume) world_.wipe(node);
  // Without names, members that all move cannot find each other; nor does a list follow them.
  if (world_.srv_records.empty() && random_.percent(75)) return;
  node.addresses = {node.own_addresses.at(node.addresses.front() == node.own_addresses[0] ? 1 : 0)};
  if (!world_.srv_records.empty()) node.host_name = fmt::format("machine{}", world_.next_number());
  after_a_while("its name leads to it", [&node] { node.published_address = node.addresses.front(); });
}

void Faults::damage_data(Node& node) {
  const bool hits_wal = random_.percent(50);
  const auto file = node.data_dir() + (hits_wal ? std::string("/member/wal") + wal_name : "/member/snap/db");
  if (!node.disk.has(file)) return;
  record(node, hits_wal ? "damaged WAL" : "damaged database");
  world_.power_off(node);
  if (const auto damaged = node.disk.find(file)) damaged->content.replace(0, 24, 24, '\x7f');
  world_.invariants.on_wipe(node, false);
  world_.power_on(node);
}

void Faults::expire_certificates(Node& node) {
  const bool is_everywhere = random_.percent(30);
  record(node, is_everywhere ? "certificates expire everywhere" : "certificates expire");
  for (auto& each : world_.nodes) {
    if (!is_everywhere && &each != &node) continue;
    world_.invariants.on_certificates_expired(each);
    for (const auto& role : pki::roles) {
      const auto file = each.disk.find(pki::certificate_path(pki_folder, role.role));
      if (file && role.role != pki::Role::ca && !text::has(file->content, "KEY"))
        file->content = with_expiry(file->content, world_.date() - 1);
    }
  }
}

void Faults::deny_access(Node& node) {
  record(node, "denied reads");
  world_.denies_access = true;
  undo_later([this] { world_.denies_access = false; });
}

void Faults::break_dns(Node& node) {
  if (world_.srv_records.empty()) return;
  record(node, "DNS time-out");
  world_.is_dns_down = true;
  undo_later([this] { world_.is_dns_down = false; });
}

void Faults::raise_alarm(Node& node) {
  const auto etcd = node.etcd();
  if (!etcd || !world_.raft.is_in_quorum(*etcd)) return;
  const auto type = random_.percent(70) ? no_space_alarm : corrupt_alarm;
  record(node, type == no_space_alarm ? "NOSPACE alarm" : "CORRUPT alarm");
  world_.raft.propose(*etcd, {Entry::Kind::alarm, etcd->member_id, type});
}

void Faults::hold_lock(Node& node) {
  const auto leader = world_.raft.serving_leader();
  if (!leader || leader->state.get(cluster::lock_key).revision != 0) return;
  record(node, "lock held elsewhere");
  world_.raft.propose(*leader, {Entry::Kind::grant, foreign_lease, 1'000'000});
  world_.raft.propose(*leader, {Entry::Kind::put, 0, foreign_lease, cluster::lock_key,
                                R"({"format": 1, "node": "elsewhere", "work": "a long change"})"});
  undo_later([this] {
    if (const auto now = world_.raft.serving_leader()) world_.raft.propose(*now, {Entry::Kind::revoke, foreign_lease});
  });
}

void Faults::strike(Node& node) {
  if (world_.rehearses) return;
  static constexpr std::array<FaultChoice, 15> choices{{
      {16, &Faults::cut_power},
      {26, &Faults::partition},
      {5, &Faults::fill_disk},
      {7, &Faults::break_runtime},
      {3, &Faults::stop_kubelet},
      {6, &Faults::crash_etcd},
      {7, &Faults::lose_disk},
      {4, &Faults::damage_data},
      {6, &Faults::expire_certificates},
      {5, &Faults::deny_access},
      {6, &Faults::break_dns},
      {5, &Faults::raise_alarm},
      {4, &Faults::hold_lock},
      {4, &Faults::tighten_data_disk},
      {4, &Faults::jump_clock},
  }};
  auto& victim = random_.percent(55) ? node : world_.nodes[random_.below(world_.nodes.size())];
  (this->*random_.weighted(choices).strike)(victim);
}

void Faults::strike_for_a_while(Node& node) {
  if (world_.rehearses) return;
  static constexpr std::array<FaultChoice, 4> choices{
      {{4, &Faults::cut_power}, {4, &Faults::partition}, {4, &Faults::strike_host}, {1, &Faults::deny_access}}};
  (this->*random_.weighted(choices).strike)(node);
}

void Faults::strike_host(Node& node) {
  static constexpr std::array<FaultChoice, 4> choices{
      {{3, &Faults::fill_disk}, {4, &Faults::break_runtime}, {1, &Faults::stop_kubelet}, {2, &Faults::crash_etcd}}};
  (this->*random_.weighted(choices).strike)(node);
}

void Faults::strike_process(Process& process) {
  const auto kind = random_.below(100);
  if (kind < 45) {
    record(process.node, "kill");
    process.kill();
  } else if (kind < 72) {
    cut_power(process.node);
  } else if (kind < 92) {
    record(process.node, "SIGINT");
    process.interrupt();
  } else {
    record(process.node, "process frozen past the lease");
    process.freeze(30s);
    world_.scheduler.after(30s, [this] { world_.disturb(); });
  }
}

void Faults::set_trap(Process& process, bool spares_others) {
  if (world_.rehearses) return;
  using From = Trap::From;
  const auto& verb = process.command.verb;
  const bool changes_members = verb == "join" || verb == "up" || verb == "reset" || verb == "member remove";
  const auto from =
      random_.pick({From::start, From::journal, From::manifest, changes_members ? From::membership : From::journal});
  const bool is_brief = verb == "defrag" || verb == "certs renew" || verb == "config upload" || verb == "member remove";
  process.trap = {
      is_brief ? From::start : from, random_.below(random_.pick<std::size_t>({4, 12, 24, is_brief ? 12U : 60U})), {}};
  process.trap.spring = [this, &process, spares_others] {
    static const std::array<std::string, 3> losses{"lost request", "lost reply", "late request"};
    const auto kind = random_.below(100);
    if (kind < 55) return strike_process(process);
    if (kind < 70 || spares_others) return strike_host(process.node);
    if (kind < 85) return strike(process.node);
    const auto loss = random_.below(losses.size());
    record(process.node, losses.at(loss));
    process.loss = static_cast<Loss>(loss + 1);
  };
}

void Faults::break_quorum(Node& survivor) {
  const auto& cluster = world_.invariants.cluster();
  auto spared = random_.below(cluster.voters() - std::min(cluster.voters(), cluster.majority()) + 1);
  record(survivor, "majority lost");
  for (auto& node : world_.nodes) {
    if (&node == &survivor || !node.etcd()) continue;
    if (spared > 1) {
      --spared;
    } else {
      world_.power_off(node);
    }
  }
}

void Faults::end_all() {
  world_.denies_access = world_.is_dns_down = false;
  for (auto& node : world_.nodes) {
    node.blocked = {};
    node.is_disk_full = node.is_data_disk_tight = false;
    node.clock_jump = {};
    for (const auto& address : node.own_addresses) add_once(node.addresses, address);
    world_.power_on(node);
  }
  world_.note(world_.nodes.front(), "all faults end");
  world_.raft.reconnect();
}

}  // namespace etcdboot::sim
