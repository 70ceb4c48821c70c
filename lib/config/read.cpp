#include "lib/config/read.hpp"

#include "lib/doc/yaml.hpp"

namespace etcdboot::config {
namespace {

// Reads one argument of another program. Its other arguments are left for kubeadm to check.
Field foreign_arg(const Cursor& args, std::string_view name) {
  Field result;
  for (const auto& entry : args.value().entries()) {
    if (bare_name(entry.key) == name) result = args.enter(entry).field();
  }
  if (!args.value().is_list()) return result;
  for (const auto& item : args.items()) {
    if (bare_name(item.value()["name"].str()) == name) result = item["value"].field();
  }
  return result;
}

Cluster read_cluster(const Cursor& root) {
  Cluster cluster;
  cluster.source = root.origin().source;
  Strings keys{"etcd"};
  for (const auto& field : cluster_fields) {
    cluster.*field.member = root[field.path].field();
    keys.push_back(text::cut(field.path, ".").before);
  }
  root.warn_of_near_misses(keys);
  root["networking"].warn_of_near_misses({"dnsDomain"});
  if (root.value()["apiServer"].is_map())
    cluster.etcd_servers = foreign_arg(root["apiServer.extraArgs"], "etcd-servers");
  cluster.etcd = read_etcd(root["etcd"], Reach::cluster);
  return cluster;
}

Discovery read_discovery(const Cursor& root) {
  const auto token = root["discovery.bootstrapToken"];
  root["discovery"].warn_of_near_misses({"bootstrapToken", "file", "timeout"}, {"tlsBootstrapToken"});
  token.warn_of_near_misses({"apiServerEndpoint", "token", "caCertHashes", "unsafeSkipCAVerification"});
  Discovery discovery{token["apiServerEndpoint"].field(),
                      token["token"].field(),
                      token["caCertHashes"].fields(),
                      token["unsafeSkipCAVerification"].truth(),
                      root["discovery.file.kubeConfigPath"].field(),
                      root["discovery.timeout"].field()};
  discovery.timeout.override_with(root["timeouts.discovery"].field());
  if (!discovery.token) discovery.token = root["discovery.tlsBootstrapToken"].field();
  return discovery;
}

Node read_node(const Cursor& root, Node::Kind kind) {
  const bool joins = kind == Node::Kind::join;
  Node node;
  node.source = root.origin().source;
  node.kind = kind;
  root.warn_of_near_misses(
      {"etcd", "nodeRegistration", "localAPIEndpoint", "patches", "dryRun", "timeouts", "discovery", "controlPlane"});
  root["nodeRegistration"].warn_of_near_misses({"name", "kubeletExtraArgs"});
  root["patches"].warn_of_near_misses({"directory"});
  root["timeouts"].warn_of_near_misses({"etcdAPICall", "controlPlaneComponentHealthCheck"});
  const auto endpoint = root[joins ? "controlPlane.localAPIEndpoint" : "localAPIEndpoint"];
  endpoint.warn_of_near_misses({"advertiseAddress"});

  node.name = root["nodeRegistration.name"].field();
  node.api_address = endpoint["advertiseAddress"].field();
  node.node_ip = foreign_arg(root["nodeRegistration.kubeletExtraArgs"], "node-ip");
  node.patches_dir = root["patches.directory"].field();
  node.etcd_api_timeout = root["timeouts.etcdAPICall"].field();
  node.startup_timeout = root["timeouts.controlPlaneComponentHealthCheck"].field();

  node.etcd = read_etcd(root["etcd"], Reach::node);
  if (!joins) return node;

  root["controlPlane"].warn_of_near_misses({"localAPIEndpoint", "certificateKey"});
  if (root.value().find("localAPIEndpoint") != nullptr) {
    root.diagnostics().warn(root["localAPIEndpoint"].origin(),
                            "localAPIEndpoint is ignored; in a JoinConfiguration it belongs under controlPlane");
  }
  node.control_plane = root.value().find("controlPlane") != nullptr;
  node.certificate_key = root["controlPlane.certificateKey"].field();
  node.discovery = read_discovery(root);
  return node;
}

void check_api_version(const Cursor& place) {
  const auto version = text::cut(place.field().value, "kubeadm.k8s.io/");
  const Strings known{"v1beta1", "v1beta2", "v1beta3", "v1beta4", "v1"};
  // All versions are read alike, so a document may leave its version out.
  if (!place.field() || (version.before.empty() && contains(known, version.after))) return;
  place.refuse("is " + text::quote(place.field().value) + ", which etcdboot does not read",
               "write kubeadm.k8s.io/v1beta4; v1beta1 to v1beta3 and v1 are read too");
}

// A typo in this field would turn a dry run into a real run, so it is an error and not a warning.
bool asks_for_dry_run(const Cursor& root, const std::string& kind) {
  // An UpgradeConfiguration has a `dryRun` for each of its commands.
  const auto places =
      kind == "UpgradeConfiguration" ? std::vector{root, root["apply"], root["node"], root["plan"]} : std::vector{root};
  bool asks = false;
  for (const auto& place : places) {
    asks = place["dryRun"].truth() || asks;
    for (const auto& entry : place.value().entries()) {
      const auto plain = text::replace_all(text::replace_all(text::lower(entry.key), "-", ""), "_", "");
      if (plain == "dryrun" && entry.key != "dryRun" && entry.value.truth())
        place.enter(entry).refuse("is not a known field", "did you mean dryRun?");
    }
  }
  return asks;
}

enum class LineNumbers { keep, drop };

void read_document(const doc::Value& value, const std::string& source, Documents& documents, Diagnostics& diagnostics,
                   LineNumbers lines = LineNumbers::keep) {
  const Cursor root(value, {source, lines == LineNumbers::keep ? value.line() : 0}, "", diagnostics);
  if (!value.is_map()) {
    return diagnostics.refuse(root.origin(), "this document is not a map of fields",
                              "start it with `apiVersion: kubeadm.k8s.io/v1beta4` and a `kind`");
  }
  const auto kind = root["kind"].field().value;
  const Strings ours{"ClusterConfiguration", "InitConfiguration", "JoinConfiguration"};
  const Strings of_other_commands{"ResetConfiguration", "UpgradeConfiguration"};
  const auto& api = value["apiVersion"].str();
  const bool is_kubeadms = !text::has(api, ".") || text::has(text::lower(api), "kubeadm");
  if (is_kubeadms && (contains(ours, kind) || contains(of_other_commands, kind)))
    documents.dry_run = asks_for_dry_run(root, kind) || documents.dry_run;
  if (contains(of_other_commands, kind)) return;
  if (contains(ours, kind) && is_kubeadms) {
    check_api_version(root["apiVersion"]);
    if (kind == ours[0]) return documents.clusters.push_back(read_cluster(root));
    documents.nodes.push_back(read_node(root, kind == ours[1] ? Node::Kind::init : Node::Kind::join));
  } else if (kind == "ConfigMap" && value["data"][ours[0]].is_scalar()) {
    const auto inner = root["data.ClusterConfiguration"];
    // Blank lines in front keep the line numbers those of the file.
    const std::string padding(static_cast<std::size_t>(inner.origin().line), '\n');
    for (const auto& each : doc::read_yaml(padding + inner.value().str(), source)) {
      if (each["kind"].str() == ours[0]) read_document(each, source, documents, diagnostics);
    }
  } else if (kind == "List") {
    for (const auto& item : value["items"].items()) read_document(item, source, documents, diagnostics);
  } else if (kind.empty() && !value.entries().empty()) {
    diagnostics.refuse(root.origin(), "this document has no `kind`", "add one of " + text::join(ours, ", "));
  } else if (const auto meant =
                 text::closest(kind, {ours[0], ours[1], ours[2], of_other_commands[0], of_other_commands[1]});
             !meant.empty() && meant != kind) {
    root["kind"].refuse("is " + text::quote(kind) + ", which is not a known kind", "did you mean " + meant + "?");
  }
}

}  // namespace

Documents read(std::string_view bytes, const std::string& source, Diagnostics& diagnostics) {
  Documents documents;
  try {
    const auto values = doc::read_yaml(bytes, source);
    if (values.empty())
      diagnostics.refuse({source}, "the file is empty", "`etcdboot config print` gives a starter file");
    const auto earlier = diagnostics.problems.size();
    for (const auto& value : values) read_document(value, source, documents, diagnostics);
    if (!values.empty() && documents.clusters.empty() && documents.nodes.empty() && !documents.dry_run &&
        earlier == diagnostics.problems.size()) {
      diagnostics.warn({source}, "the file holds no ClusterConfiguration, InitConfiguration or JoinConfiguration");
    }
  } catch (const Error& error) {
    append(diagnostics.problems, error.problems());
  }
  return documents;
}

Documents read_saved(std::string_view yaml, const std::string& source) {
  Documents documents;
  Diagnostics diagnostics;
  for (const auto& value : doc::read_yaml(yaml, source))
    read_document(value, source, documents, diagnostics, LineNumbers::drop);
  diagnostics.raise();
  return documents;
}

}  // namespace etcdboot::config
