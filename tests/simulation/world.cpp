#include "tests/simulation/world.hpp"

#include <fmt/core.h>

#include "lib/doc/json.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/store.hpp"
#include "lib/text/path.hpp"
#include "tests/simulation/toy_pki.hpp"

namespace etcdboot::sim {
namespace {

constexpr const char* loopback = "127.0.0.1";

void install_system(FileSystem& disk) {
  disk = {};
  disk.write(runtime_socket, "");
  disk.make_folders(manifests_folder);
  disk.make_folders("/root");
}

std::string errors_of(const Process& process) {
  Strings lines;
  const auto json = process.status == Exit::ok ? doc::Value() : doc::parse_json(process.output).value_or(doc::Value());
  for (const auto& error : json["errors"].items())
    lines.push_back(fmt::format(" [{}] {} => {}", error["id"].str(), error["message"].str(), error["fix"].str()));
  return text::join(lines, ";");
}

}  // namespace

Node::Node(World& world, std::size_t index)
    : index(index),
      name(fmt::format("n{}", index + 1)),
      own_addresses{fmt::format("10.0.0.{}", index + 1), fmt::format("10.0.1.{}", index + 1)},
      addresses{own_addresses.front()},
      kubelet(world, *this),
      systemd(world, *this) {
  install_system(disk);
}

std::string Node::data_dir() const {
  if (const auto installed = pod()) return installed->data_dir;
  return std::string(disk.has(std::string(data_dirs.back()) + "/member") ? data_dirs.back() : data_dirs.front());
}

std::optional<Wal> Node::wal_in(const std::string& member_dir) const {
  return Wal::parse(disk.content(member_dir + "/wal" + wal_name));
}

World::World(std::uint64_t seed, std::size_t size, Counts& counts) : random(seed), counts(counts) {
  seed_pki(random.next());
  while (nodes.size() < size) nodes.emplace_back(*this, nodes.size());
}

World::~World() {
  for (const auto& process : processes_) process->kill();
  scheduler.run_until(1h, [&] { return std::ranges::all_of(processes_, &Process::has_ended); });
}

bool World::has_expired(const Node& node) const {
  return std::ranges::any_of(pki::roles, [&](const auto& each) {
    const auto certificate = pki::Certificate::parse(node.disk.content(pki::certificate_path(pki_folder, each.role)));
    return certificate && (certificate->not_after < date() || certificate->not_before > date());
  });
}

void World::disturb() {
  disturbed_at = now();
  mark_change();
}

std::string World::address_of(const std::string& host) const {
  if (host.empty() || (host.front() >= '0' && host.front() <= '9')) return host;
  if (host == "localhost") return loopback;
  const auto* node = first_where(nodes, [&](const Node& each) { return host == each.name + "." + domain; });
  return node == nullptr ? "" : node->published_address;
}

const Node* World::reach(const Node& from, const net::Url& url) const {
  const auto address = address_of(url.host);
  if (address == loopback) return &from;
  const auto* node = first_where(nodes, [&](const Node& each) { return contains(each.addresses, address); });
  if (node == nullptr || !node->is_on) return nullptr;
  const auto port = url.port == 2379 ? client_port : peer_port;
  return (from.blocked.at(node->index) & port) == 0 ? node : nullptr;
}

bool World::listens(const net::Urls& listeners, const net::Url& url) const {
  return std::ranges::any_of(listeners, [&](const net::Url& each) {
    return each.port == url.port && (each.host == "0.0.0.0" || each.host == address_of(url.host));
  });
}

EtcdPointer World::etcd_at(const Node& node, const net::Url& url) const {
  const auto* found = first_where(raft.running(), [&](const EtcdPointer& etcd) {
    return etcd->node == &node && listens(etcd->pod->listeners, url);
  });
  return found == nullptr ? nullptr : *found;
}

std::string World::bind_fault(const Node& node, const net::Url& listener) const {
  if (listener.host != loopback && listener.host != "0.0.0.0" && !contains(node.addresses, listener.host))
    return "Cannot assign requested address";
  const auto is_same = [&](const Listener& other) { return listens({other.url}, listener); };
  return etcd_at(node, listener) || std::ranges::any_of(node.listeners, is_same) ? "Address already in use" : "";
}

std::string World::handshake_fault(const net::Tls& client, const net::Tls& server, const net::Url& url,
                                   const Node* source) const {
  if (!url.is_secure()) return "";
  if (auto fault = certificate_fault(client, server, {url.host}, date()); !fault.empty()) return fault;
  if (pki::is_revoked(client.certificate, server.revoked)) return "certificate is revoked";
  return certificate_fault(server, client, source == nullptr ? Strings() : source->addresses, date());
}

std::string Node::certificates() const {
  auto all = disk.content(pki::trust_path(pki_folder));
  for (const auto& each : pki::roles)
    all +=
        disk.content(pki::certificate_path(pki_folder, each.role)) + disk.content(pki::key_path(pki_folder, each.role));
  return all;
}

ProcessPointer World::start(Node& node, Command command) {
  if (rehearses && command.form == Command::Form::confirmed && command.takes_dry_run()) return rehearse(node, command);
  std::erase_if(processes_, [](const ProcessPointer& each) { return each->has_ended; });
  if (command.form == Command::Form::rooted) {
    node.disk.erase(copy_root);
    node.disk.place(copy_root, FileSystem::copy_of(*node.disk.find("/")));
    node.disk.erase(std::string(copy_root) + "/run");
  }
  auto process = processes_.emplace_back(std::make_shared<Process>(*this, node, std::move(command)));
  auto words = process->command.words();
  note(node, "$ etcdboot " + text::join(words, " "));
  invariants.on_start(*process);
  process->start([words = std::move(words)](const cmd::Platform& platform) { return cmd::run(words, platform); });
  return process;
}

void World::on_end(Process& process) {
  static const std::array<std::string, 5> forms{"", ", unconfirmed", ", dry", ", dry", ", --rootfs"};
  const auto& command = process.command;
  const auto outcome = process.is_killed ? "killed" : fmt::format("exit {}", static_cast<int>(process.status));
  ++counts[fmt::format("command {}{}{}{}: {}", command.verb, command.is_local() ? " --local" : "",
                       command.has("--replace") ? " --replace" : "", forms.at(static_cast<std::size_t>(command.form)),
                       outcome)];
  if (command.verb == "up" && command.may_change() && process.has_succeeded())
    ++counts["up chose " + doc::parse_json(process.output).value_or(doc::Value())["action"].str()];
  if (verdict) return;
  note(process.node, command.verb + ": " + outcome + errors_of(process));
  invariants.on_end(process);
  mark_change();
}

ProcessPointer World::command_on(const Node& node) const {
  const auto* found =
      first_where(processes_, [&](const ProcessPointer& each) { return &each->node == &node && each->is_alive(); });
  return found == nullptr ? nullptr : *found;
}

void World::await_commands() {
  const auto is_over = [&] { return verdict || std::ranges::all_of(processes_, &Process::has_ended); };
  if (!scheduler.run_until(20min, is_over)) fail("every wait ends", "a command with --timeout 20s has run for 20 min");
}

ProcessPointer World::rehearse(Node& node, Command command) {
  const bool was_rehearsing = std::exchange(rehearses, false);
  await_commands();
  scheduler.run_for(8s);
  const bool is_at_rest =
      std::ranges::none_of(nodes, [](const Node& each) { return each.has_journal() || each.kubelet.is_busy(); });
  const auto leader = raft.serving_leader();
  command.form = Command::Form::dry;
  const auto dry = run(node, command);
  const bool is_quiet = is_at_rest && invariants.was_quiet_for(*dry);
  command.form = Command::Form::confirmed;
  auto real = run(node, command);
  if (is_at_rest && (leader || !raft.serving_leader())) invariants.compare_runs(*dry, *real);
  if (is_quiet) invariants.compare_steps(*dry, *real);
  rehearses = was_rehearsing;
  return real;
}

ProcessPointer World::run(Node& node, Command command) {
  auto process = start(node, std::move(command));
  await_commands();
  return process;
}

void World::power_off(Node& node) {
  while (const auto process = command_on(node)) process->kill();
  node.is_on = false;
  node.kubelet.power_off();
  node.systemd.power_off();
  node.disk.cut_power(random);
  disturb();
  raft.reconnect();
}

void World::power_on(Node& node) {
  node.is_on = true;
  node.kubelet.is_up = true;
  node.kubelet.runtime = Kubelet::Runtime::up;
  node.kubelet.notice();
  node.systemd.boot();
  disturb();
}

void World::wipe(Node& node) {
  power_off(node);
  install_system(node.disk);
  node.is_mounted = true;
  invariants.on_wipe(node, true);
  power_on(node);
}

File World::detach_volume(Node& node) {
  power_off(node);
  const std::string folder(data_dirs.front());
  auto volume = FileSystem::copy_of(*node.disk.make_folders(folder));
  if (node.wal().value_or(Wal()).log.empty()) invariants.on_wipe(node, true);
  install_system(node.disk);
  node.disk.write("/etc/fstab", "/dev/sdb " + folder + " ext4 nofail 0 2\n");
  node.is_mounted = false;
  invariants.on_certificates_expired(node);
  power_on(node);
  return volume;
}

void World::mount_volume(Node& node, const File& volume) {
  const std::string folder(data_dirs.front());
  node.disk.erase(folder);
  node.disk.make_folders(path::parent(folder));
  node.disk.place(folder, volume);
  node.disk.sync(path::parent(folder));
  node.is_mounted = true;
}

std::string World::run_restore_tool(Node& node, const Strings& words) {
  return node.is_disk_full ? "Error: no space left on device" : restore_snapshot(node.disk, words, random.next());
}

void World::write_as_client() {
  if (raft.running().empty()) return;
  const auto leader = raft.serving_leader();
  const auto etcd = leader && random.percent(80) ? leader : random.pick(raft.running());
  write_through(*etcd);
}

void World::write_through(Etcd& etcd) {
  if (writes + 1 >= Writes().size()) return;
  if (!etcd.is_ready || !etcd.pod->restarts || !etcd.state.alarms.empty() || !raft.leader_of(etcd)) return;
  const auto number = ++writes;
  if (raft.propose(etcd, {Entry::Kind::write, number})) invariants.on_acknowledged(etcd, number);
}

void World::fail(const std::string& invariant, const std::string& what) {
  if (!verdict) verdict = {invariant, what};
}

void World::note(const Node& node, const std::string& what) {
  if (!verdict) trace.push_back(fmt::format("{:4}.{:03} {} {}", now() / 1s, now() / 1ms % 1000, node.name, what));
}

}  // namespace etcdboot::sim
