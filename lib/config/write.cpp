#include "lib/config/write.hpp"

#include "lib/config/backup.hpp"
#include "lib/doc/yaml.hpp"

namespace etcdboot::config {
namespace {

using doc::Value;

Value& place_at(Value& root, std::string_view dotted) {
  auto* place = &root;
  for (const auto& key : text::split(dotted, '.')) place = &place->slot(key);
  return *place;
}

void put_field(Value& root, std::string_view dotted, const Field& field) {
  if (field) place_at(root, dotted) = field.value;
}

void put_foreign_arg(Value& root, std::string_view dotted, const char* name, const Field& field) {
  if (field) place_at(root, dotted).push(Value::map({{"name", name}, {"value", field.value}}));
}

void put_etcd(Value& root, const LocalEtcd& etcd) {
  auto local = Value::map();
  for (const auto& field : local_fields) put_field(local, field.path, etcd.*field.member);
  if (etcd.binary.value == no_binary) local.slot("systemd") = false;
  if (has_backup(etcd)) local.slot("backup") = backup_to_value(etcd);
  for (const auto& subnet : etcd.advertise_subnets) local.slot("advertiseSubnets").push(subnet.value);
  for (const auto& name : etcd.server_sans) local.slot("serverCertSANs").push(name.value);
  for (const auto& name : etcd.peer_sans) local.slot("peerCertSANs").push(name.value);
  for (const auto& arg : etcd.args) {
    auto item = Value::map({{"name", arg.name}, {"value", arg.value}});
    if (arg.method != MergeMethod::replace)
      item.slot("mergeMethod") = arg.method == MergeMethod::append ? "append" : "prepend";
    local.slot("extraArgs").push(std::move(item));
  }
  for (const auto& env : etcd.envs) local.slot("extraEnvs").push(to_value(env));
  for (const auto& volume : etcd.volumes) {
    auto item = Value::map({{"name", volume.name}, {"hostPath", volume.host_path}, {"mountPath", volume.mount_path}});
    if (!volume.path_type.empty()) item.slot("pathType") = volume.path_type;
    if (volume.read_only) item.slot("readOnly") = true;
    local.slot("extraVolumes").push(std::move(item));
  }
  if (!local.entries().empty()) place_at(root, "etcd.local") = std::move(local);
}

Value header(const char* kind) { return Value::map({{"apiVersion", "kubeadm.k8s.io/v1beta4"}, {"kind", kind}}); }

}  // namespace

Value to_value(const Env& env) {
  auto item = Value::map({{"name", env.name}});
  if (!env.value.empty()) item.slot("value") = env.value;
  if (!env.value_from.is_null()) item.slot("valueFrom") = env.value_from;
  return item;
}

Value to_value(const Cluster& cluster) {
  auto root = header("ClusterConfiguration");
  for (const auto& field : cluster_fields) put_field(root, field.path, cluster.*field.member);
  put_foreign_arg(root, "apiServer.extraArgs", "etcd-servers", cluster.etcd_servers);
  put_etcd(root, cluster.etcd);
  return root;
}

Value to_value(const Node& node) {
  const bool joins = node.kind == Node::Kind::join;
  auto root = header(joins ? "JoinConfiguration" : "InitConfiguration");
  put_field(root, "nodeRegistration.name", node.name);
  put_field(root, "timeouts.controlPlaneComponentHealthCheck", node.startup_timeout);
  put_field(root, std::string(joins ? "controlPlane." : "") + "localAPIEndpoint.advertiseAddress", node.api_address);
  put_foreign_arg(root, "nodeRegistration.kubeletExtraArgs", "node-ip", node.node_ip);
  put_etcd(root, node.etcd);
  return root;
}

std::string to_yaml(const Documents& documents) {
  Strings texts;
  for (const auto& cluster : documents.clusters) texts.push_back(doc::to_yaml(to_value(cluster)));
  for (const auto& node : documents.nodes) texts.push_back(doc::to_yaml(to_value(node)));
  return text::join(texts, "---\n");
}

bool is_blank(const Cluster& cluster) { return to_value(cluster) == to_value(Cluster{}); }

bool is_blank(const Node& node) { return to_value(node) == to_value(Node{.kind = node.kind}); }

}  // namespace etcdboot::config
