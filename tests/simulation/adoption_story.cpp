// Another tool founds a cluster under systemd. Its members are adopted and given back among faults.
#include <fmt/core.h>

#include "lib/text/path.hpp"
#include "lib/unit/unit.hpp"
#include "tests/simulation/scenario.hpp"

namespace etcdboot::sim {
namespace {

constexpr const char* their_pki = "/etc/etcd/pki";

// The node keeps only the certificates of the member that it had, in a folder of the other tool's.
void set_up_as_other_tool(World& world, Node& node, bool has_ca_key) {
  FileSystem disk;
  disk.make_folders("/root");
  disk.write(etcd_binary, "etcd");
  for (const std::string name : {"ca.crt", "ca.key", "server.crt", "server.key", "peer.crt", "peer.key"}) {
    const auto& content = node.disk.content(path::join(pki_folder, "etcd/" + name));
    if (!content.empty() && (has_ca_key || name != "ca.key")) disk.write(path::join(their_pki, name), content);
  }
  Strings founders;
  for (const auto& each : world.nodes) founders.push_back(each.name + "=https://" + each.addresses.front() + ":2380");
  const auto flags = fmt::format(
      "--name={0} --data-dir=/var/lib/etcd --initial-cluster={3} --max-wals={4} --listen-peer-urls=https://{1}:2380 "
      "--initial-advertise-peer-urls=https://{1}:2380 --listen-client-urls=https://{1}:2379,https://127.0.0.1:2379 "
      "--advertise-client-urls=https://{1}:2379 --cert-file={2}/server.crt --key-file={2}/server.key "
      "--trusted-ca-file={2}/ca.crt --client-cert-auth=true --peer-cert-file={2}/peer.crt --peer-key-file={2}/peer.key "
      "--peer-trusted-ca-file={2}/ca.crt --peer-client-cert-auth=true",
      node.name, node.addresses.front(), their_pki, text::join(founders, ","), world.random.pick({6, 6, 7}));
  const auto file = path::join(units_folder, their_service);
  disk.write(file, fmt::format("[Service]\nExecStart={} {}\nRestart=always\n", etcd_binary, flags));
  const auto wants = path::join(units_folder, "multi-user.target.wants");
  disk.make_folders(wants);
  disk.place(path::join(wants, their_service), std::make_shared<Inode>(Inode{Inode::Kind::link, file}));
  node.disk = disk.copy();
}

void play_round(World& world, Faults& faults) {
  auto& random = world.random;
  auto& chosen = world.nodes[random.below(world.nodes.size())];
  const bool asks_all = random.percent(40);
  if (random.percent(20)) faults.strike_for_a_while(chosen);
  for (auto& node : world.nodes) {
    if (!node.is_on || (!asks_all && &node != &chosen)) continue;
    Command command{"adopt"};
    if (random.percent(node.systemd.runs(our_service) ? 70 : 10)) {
      command.arguments = {"--undo"};
    } else if (!world.rehearses && random.percent(15)) {
      command.arguments = {"--etcd-arg", fmt::format("{}={}", random.pick({crashing_flag, muting_flag}), bad_value)};
    }
    const auto process = world.start(node, command);
    if (random.percent(60)) faults.set_trap(*process, true);
    world.scheduler.run_for(random.between(0ms, 20ms));
  }
  world.await_commands();
  world.scheduler.run_for(random.between(0s, 8s));
  world.write_as_client();
}

// With the faults ended, it must be enough to run the command again.
void adopt_the_rest(World& world) {
  const auto* rule = "an adoption ends when it is run again";
  std::size_t adopted = 0;
  for (int round = 0; round < 4 && adopted < world.nodes.size() && !world.verdict; ++round) {
    world.scheduler.run_for(1min);
    adopted = 0;
    for (auto& node : world.nodes) adopted += world.run(node, {"adopt"})->has_succeeded() ? 1 : 0;
  }
  for (auto& node : world.nodes) {
    const auto etcd = node.etcd();
    if (!node.systemd.runs(our_service) || node.has_journal() || !etcd->is_ready || !etcd->pod->is_sealed())
      return world.fail(rule, node.name + " does not serve, sealed, under etcdboot's unit");
    if (!text::has(etcd->pod->text, "--max-wals="))
      return world.fail("an adoption keeps every flag", node.name + " has lost one");
    node.disk.erase(unit::file);
    if (!node.systemd.set_to_start().empty()) return world.fail(rule, node.name + "'s old service is not guarded");
  }
}

}  // namespace

void tell_adoption_story(World& world, Faults& faults) {
  const bool has_ca_key = world.random.percent(70);
  for (auto& node : world.nodes) set_up_as_other_tool(world, node, has_ca_key);
  world.scheduler.run_for(1s);
  for (auto& node : world.nodes) world.power_on(node);
  world.scheduler.run_for(15s);
  for (auto rounds = 2 + world.random.below(4); rounds > 0 && !world.verdict; --rounds) play_round(world, faults);
  if (!world.verdict) faults.end_all();
  if (!world.verdict) adopt_the_rest(world);
}

}  // namespace etcdboot::sim
