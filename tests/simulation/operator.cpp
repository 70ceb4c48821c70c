#include "tests/simulation/operator.hpp"

#include <fmt/core.h>

#include "lib/pki/issue.hpp"

namespace etcdboot::sim {
namespace {

constexpr const char* config_file = "/root/cluster.yaml";
constexpr const char* invite_file = "/root/node.invite";
constexpr const char* ca_certificate = "/etc/kubernetes/pki/etcd/ca.crt";
constexpr const char* ca_key = "/etc/kubernetes/pki/etcd/ca.key";

std::string cluster_config(const std::string& tag) {
  return "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nencryptionAlgorithm: ECDSA-P256\n"
         "etcd:\n  local:\n    imageTag: " +
         tag + "\n";
}

bool can_find(const Node& node, const Etcd& other) {
  const auto& host = other.pod->peer_urls.front().host;
  const auto lists = [&](const std::string& file) {
    const auto& bytes = node.disk.content(file);
    return text::has(bytes, "//" + host + ":2380") || text::has(bytes, "//" + other.node->name + ".");
  };
  const auto blocked = node.blocked.at(other.node->index);
  const bool has_open_port = (blocked & peer_port) == 0 || (blocked == peer_port && other.is_ready);
  return has_open_port && contains(other.node->addresses, host) && lists(node.data_dir() + "/member/snap/db");
}

}  // namespace

Operator::Operator(World& world, Founding founding) : world_(world), founding_(std::move(founding)) {
  for (std::size_t i = 0; i < founding_.founders; ++i) {
    world.invariants.founders.insert(i);
    if (founding_.method == Founding::Method::srv)
      world.srv_records.push_back({"https", world.nodes.at(i).name + "." + domain, 2380});
  }
  authority.key = pki::make_key("ECDSA-P256");
  authority.certificate = pki::make_authority(authority.key, world.date(), 24h * 3650);
}

std::vector<Node*> Operator::serving_nodes() {
  std::vector<Node*> found;
  for (auto& node : world_.nodes) {
    const auto etcd = node.etcd();
    if (etcd && etcd->is_ready && etcd->state.is_voter(etcd->member_id) && world_.raft.is_in_quorum(*etcd) &&
        !world_.invariants.has_ended(*etcd))
      found.push_back(&node);
  }
  return found;
}

std::string Operator::config() const {
  auto yaml = cluster_config(founding_.image_tag);
  if (founding_.method == Founding::Method::alone) return yaml;
  if (founding_.method == Founding::Method::srv)
    return yaml + fmt::format("    extraArgs:\n    - {{name: discovery-srv, value: {}}}\n", domain);
  Strings peers;
  for (std::size_t i = 0; i < founding_.founders; ++i)
    peers.push_back(fmt::format("{}=https://{}:2380", world_.nodes[i].name, world_.nodes[i].own_addresses.front()));
  return yaml + fmt::format("    extraArgs:\n    - {{name: initial-cluster, value: \"{}\"}}\n", text::join(peers, ","));
}

void Operator::put_authority(Node& node) const {
  if (!hands_out_ca) return;
  node.disk.write(ca_certificate, authority.certificate);
  node.disk.write(ca_key, authority.key);
}

bool Operator::put_invite(Node& node) {
  const auto serving = serving_nodes();
  if (serving.empty()) return false;
  auto& host = *world_.random.pick(serving);
  put_authority(host);
  Command invite{"invite", {node.name, node.addresses.front()}};
  for (const auto& address : node.own_addresses) add_once(invite.arguments, address);
  if (founding_.method == Founding::Method::srv) invite.arguments.push_back(node.name + "." + domain);
  append(invite.arguments, {"--file", invite_file});
  if (world_.random.percent(25) || !world_.invariants.cluster().alarms.empty()) {
    invite.arguments.emplace_back("--offline");
  } else if (is_hasty && world_.random.percent(35)) {
    ++world_.counts["fault short invite"];
    append(invite.arguments, {"--ttl", fmt::format("{}s", 1 + world_.random.below(20))});
  }
  if (!world_.run(host, invite)->has_succeeded()) return false;
  node.disk.write(invite_file, std::string(host.disk.content(invite_file)));
  return true;
}

// Founders that are all wiped, state and all, cannot be told from new ones.
bool Operator::would_found_anew() const {
  return world_.invariants.cluster().history != 0 && !world_.invariants.is_remembered();
}

std::optional<Command> Operator::up(Node& node) {
  Command command{"up", {"--config", config_file}};
  const bool has_slot = node.index < founding_.founders && !would_found_anew();
  const bool has_data = node.wal().value_or(Wal()).committed > 0 && !node.has_journal();
  // Without an invite, an empty node that has no slot is refused; or, with no inventory, is a cluster of one.
  const bool is_refused = founding_.method != Founding::Method::alone && node.index >= founding_.founders;
  if (!has_slot && !has_data && !(is_refused && world_.random.percent(20))) {
    if (!put_invite(node)) return std::nullopt;
    append(command.arguments, {"--invite", invite_file});
  } else {
    put_authority(node);
  }
  node.disk.write(config_file, config());
  return command;
}

std::optional<Command> Operator::init(Node& node) {
  if (node.index >= founding_.founders || would_found_anew()) return std::nullopt;
  put_authority(node);
  node.disk.write(config_file, config());
  Command command{"init", {"--config", config_file}};
  // The config lists the node's first address, which may have lost the default route.
  if (const auto& first = node.own_addresses.front();
      node.addresses.front() != first && contains(node.addresses, first) && node.has_journal())
    append(command.arguments, {"--advertise-address", first});
  return command;
}

std::optional<Command> Operator::join(Node& node, bool replaces) {
  Command command{"join", {"--control-plane"}};
  if (replaces) command.arguments.emplace_back("--replace");
  if (world_.random.percent(40) && put_invite(node)) {
    append(command.arguments, {"--invite", invite_file});
    return command;
  }
  auto hosts = serving_nodes();
  std::erase(hosts, &node);
  const auto& host = hosts.empty() ? world_.nodes.front() : *world_.random.pick(hosts);
  const auto pod = host.pod();
  put_authority(node);
  command.arguments.push_back(pod ? pod->client_urls.front().host : host.addresses.front());
  return command;
}

std::optional<Command> Operator::with_certificates(Node& node, Command command) {
  if (node.disk.has(ca_key) || !hands_out_ca) return command;
  if (world_.random.percent(70) && put_invite(node)) {
    append(command.arguments, {"--invite", invite_file});
  } else {
    put_authority(node);
  }
  return command;
}

std::optional<Command> Operator::restore(Node& node) {
  if (snapshot.empty()) return std::nullopt;
  put_authority(node);
  node.disk.write(snapshot_file, snapshot);
  Command command{"snapshot restore", {snapshot_file}};
  if (!text::has(snapshot, "ECDSA")) {
    node.disk.write(config_file, cluster_config(founding_.image_tag));
    append(command.arguments, {"--config", config_file});
  }
  return command;
}

Command Operator::upload_for_timers(Node& node, const std::string& flag) {
  has_uploaded_bad_flag = has_uploaded_bad_flag || flag == fmt::format("{}={}", crashing_flag, bad_value);
  node.disk.write(
      "/root/backup.yaml",
      fmt::format("kind: ClusterConfiguration\netcd:\n  local:\n    backup: {{to: {}, every: {}, keep: 1}}\n",
                  backup_folder, world_.random.pick({"5s", "1h"})));
  return {"config upload", {"--config", "/root/backup.yaml", "--etcd-arg", flag}};
}

Command Operator::upload_image(Node& node, const std::string& tag) {
  node.disk.write("/root/image.yaml", cluster_config(tag));
  return {"config upload", {"--config", "/root/image.yaml"}};
}

void Operator::destroy_unreachable(const std::vector<Node*>& nodes) {
  for (auto& other : world_.nodes) {
    const auto etcd = other.kubelet.etcd();
    const auto is_found_by = [&](const Node* node) { return node == &other || (etcd && can_find(*node, *etcd)); };
    const bool is_steady = etcd && !etcd->log.empty() && !other.kubelet.is_busy() && !other.has_journal();
    if (contains(nodes, &other) || (is_steady && std::ranges::all_of(nodes, is_found_by))) continue;
    if (!other.pod() && !other.wal() && !other.has_journal()) continue;
    world_.note(other, "is destroyed, and comes back bare");
    world_.wipe(other);
  }
}

void Operator::collect_from(const Node& node) {
  if (const auto& saved = node.disk.content(snapshot_file); !saved.empty()) snapshot = saved;
}

}  // namespace etcdboot::sim
