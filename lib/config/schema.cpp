#include "lib/config/schema.hpp"

#include "lib/config/read.hpp"

namespace etcdboot::config {
namespace {

using doc::Value;
using Properties = std::initializer_list<doc::Entry>;

// A key with no value counts as not given, and a scalar counts as it was typed.
Value scalar(const char* description) {
  return Value::map({{"type", Strings{"string", "number", "boolean", "null"}}, {"description", description}});
}

Value offering(Value place, const Strings& examples) {
  place.slot("examples") = examples;
  return place;
}

Value list_of(Value item, const char* description) {
  return Value::map({{"type", Strings{"array", "null"}}, {"items", std::move(item)}, {"description", description}});
}

Value open_map(Properties properties) {
  return Value::map({{"type", Strings{"object", "null"}}, {"properties", Value::map(properties)}});
}

Value closed_map(Properties properties, const Strings& required = {}) {
  auto result = open_map(properties);
  result.slot("additionalProperties") = false;
  if (!required.empty()) result.slot("required") = required;
  return result;
}

Value extra_args(const Strings& flag_names) {
  const auto value = scalar("The flag's value; empty removes the flag. {node.ip} and {node.name} expand.");
  auto args =
      list_of(closed_map({{"name", offering(scalar("An etcd flag, without dashes."), flag_names)},
                          {"value", value},
                          {"mergeMethod", Value::map({{"enum", Value::list({"append", "prepend", "", Value()})}})}},
                         {"name"}),
              "etcd's flags, as a list or a map.");
  args.slot("type") = Strings{"array", "object", "null"};
  args.slot("additionalProperties") = value;
  return args;
}

// A section that `false` turns off.
Value or_false(Value section, const char* description) {
  section.slot("type") = Strings{"object", "boolean", "null"};
  section.slot("not") = Value::map({{"const", true}});
  section.slot("minProperties") = 1;
  section.slot("description") = description;
  return section;
}

Value backup_section() {
  return or_false(
      closed_map(
          {{"to", scalar("s3://BUCKET/PREFIX, or a folder's absolute path.")},
           {"endpoint",
            scalar("The URL of an S3 server that is not AWS's; default: from AWS's variables or the profile.")},
           {"region", scalar("Default: AWS_REGION, the profile's, or us-east-1.")},
           {"caFile",
            scalar("The CAs by which to check that server; default: AWS_CA_BUNDLE, the profile's, or the system's.")},
           {"every", scalar("Such as 30m or 1d; default: 6h.")},
           {"continuous", scalar("Whether each pass saves the changes since the last; default: true.")},
           {"keep", scalar("How many of the newest snapshots stay; default: 28.")},
           {"keepDaily", scalar("For how many days the last snapshot of each stays too; default: 0.")},
           {"keepWeekly", scalar("Likewise, for weeks.")},
           {"keepMonthly", scalar("Likewise, for months.")},
           {"serverSideEncryption",
            offering(scalar("The encryption to ask S3 for."), {"AES256", "aws:kms", "aws:kms:dsse"})},
           {"kmsKeyId", scalar("The KMS key for that: its id, alias or ARN.")},
           {"recipients", list_of(scalar("An age or SSH public key."), "Snapshots are encrypted to these.")}}),
      "Where `etcdboot maintain` saves snapshots. With false it saves none.");
}

Value systemd_section() {
  return or_false(closed_map({{"binary", scalar("The absolute path of etcd, whose version is the member's.")},
                              {"user", scalar("The user that etcd runs as; default: root.")}}),
                  "Runs etcd under systemd. With false it is a static pod, whatever a lower layer says.");
}

Value etcd_section(const Strings& flag_names, Reach reach) {
  auto local = closed_map({
      {"imageRepository", scalar("The registry of the etcd image.")},
      {"imageTag", scalar("The tag of the etcd image.")},
      {"version", scalar("The etcd version, for a tag that does not show it, or a binary that is not on this host.")},
      {"systemd", systemd_section()},
      {"dataDir", scalar("Where etcd keeps its data.")},
      {"advertiseSubnets",
       list_of(scalar("A CIDR; a leading ! excludes it."), "The node address is chosen from these.")},
      {"serverCertSANs", list_of(scalar("An address or DNS name."), "More SANs for the server certificate.")},
      {"peerCertSANs", list_of(scalar("An address or DNS name."), "More SANs for the peer certificate.")},
      {"extraArgs", extra_args(flag_names)},
      {"extraEnvs", list_of(closed_map({{"name", scalar("ETCD_X sets the flag x.")},
                                        {"value", scalar("Its value.")},
                                        {"valueFrom", open_map({})}},
                                       {"name"}),
                            "etcd's environment.")},
      {"extraVolumes", list_of(closed_map({{"name", scalar("The volume's name.")},
                                           {"hostPath", scalar("The path on the host.")},
                                           {"mountPath", scalar("The path in the pod.")},
                                           {"readOnly", scalar("true or false.")},
                                           {"pathType", scalar("A hostPath type, such as DirectoryOrCreate.")}},
                                          {"name", "hostPath"}),
                               "Host paths that no flag names.")},
  });
  if (reach == Reach::cluster) local.slot("properties").slot("backup") = backup_section();
  if (reach == Reach::node) local.slot("properties").slot("advertiseAddress") = scalar("This node's address for etcd.");
  return closed_map(
      {{"local", local},
       {"external", Value::map({{"type", "null"}, {"description", "etcdboot manages local etcd only."}})}});
}

Value cluster_document(const Strings& flag_names, const Strings& algorithms) {
  return open_map(
      {{"kubernetesVersion", scalar("Chooses the etcd image tag, as in kubeadm.")},
       {"imageRepository", scalar("The registry of all images.")},
       {"certificatesDir", scalar("The folder of the certificates.")},
       {"encryptionAlgorithm", offering(scalar("The algorithm of new keys."), algorithms)},
       {"certificateValidityPeriod", scalar("Such as 8760h.")},
       {"caCertificateValidityPeriod", scalar("Such as 87600h.")},
       {"networking", open_map({{"dnsDomain", scalar("The cluster's DNS domain, in which no peer name should lie.")}})},
       {"etcd", etcd_section(flag_names, Reach::cluster)}});
}

Value node_document(const Strings& flag_names, Node::Kind kind) {
  const bool joins = kind == Node::Kind::join;
  const auto endpoint = open_map({{"advertiseAddress", scalar("The node's address.")}});
  auto node = open_map({{"nodeRegistration", open_map({{"name", scalar("The node's name; default: the host name.")}})},
                        {"patches", open_map({{"directory", scalar("A folder of kubeadm patches.")}})},
                        {"dryRun", scalar("true or false.")},
                        {"timeouts", open_map({{"etcdAPICall", scalar("How long a wait may go without progress.")},
                                               {"controlPlaneComponentHealthCheck",
                                                scalar("How long the kubelet gives etcd to become ready.")}})},
                        {"etcd", etcd_section(flag_names, Reach::node)}});
  auto& properties = node.slot("properties");
  if (!joins) properties.slot("localAPIEndpoint") = endpoint;
  if (!joins) return node;
  properties.slot("controlPlane") =
      open_map({{"localAPIEndpoint", endpoint}, {"certificateKey", scalar("Decrypts the kubeadm-certs Secret.")}});
  properties.slot("discovery") = open_map(
      {{"bootstrapToken", open_map({{"apiServerEndpoint", scalar("HOST:PORT.")},
                                    {"token", scalar("The bootstrap token.")},
                                    {"caCertHashes", list_of(scalar("sha256:HEX."), "Pins of the cluster's CA.")},
                                    {"unsafeSkipCAVerification", scalar("true or false.")}})},
       {"file", open_map({{"kubeConfigPath", scalar("A file or an https URL.")}})}});
  return node;
}

}  // namespace

Value schema(const Strings& flag_names, const Strings& algorithms) {
  const Strings kinds{"ClusterConfiguration", "InitConfiguration", "JoinConfiguration"};
  Strings versions;
  for (const auto* version : {"v1beta4", "v1beta3", "v1beta2", "v1beta1", "v1"})
    versions.push_back(std::string("kubeadm.k8s.io/") + version);
  auto branches = Value::list();
  for (const auto& kind : kinds) {
    auto document = kind == kinds[0]
                        ? cluster_document(flag_names, algorithms)
                        : node_document(flag_names, kind == kinds[2] ? Node::Kind::join : Node::Kind::init);
    document.slot("properties").slot("apiVersion") = Value::map({{"enum", versions}});
    auto condition = Value::map({{"type", "object"}, {"required", Strings{"kind"}}});
    condition.slot("properties").slot("kind").slot("const") = kind;
    branches.push(Value::map({{"if", condition}, {"then", document}}));
  }
  auto root = open_map({{"kind", offering(scalar("Other kinds are skipped."), kinds)}});
  root.slot("$schema") = "http://json-schema.org/draft-07/schema#";
  root.slot("title") = "etcdboot config";
  root.slot("required") = Strings{"kind"};
  root.slot("allOf") = branches;
  return root;
}

}  // namespace etcdboot::config
