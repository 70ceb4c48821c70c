#pragma once

#include <string>
#include <vector>

#include "lib/diag/error.hpp"
#include "lib/doc/value.hpp"

/// kubeadm's config documents as plain values: only the fields that etcdboot reads, each with its origin.
namespace etcdboot::config {

/// A setting. Empty means that it was not given.
struct Field {
  std::string value;
  Origin origin;

  explicit operator bool() const { return !value.empty(); }
  /// Replaces this setting with `higher`, unless `higher` is empty.
  void override_with(const Field& higher) {
    if (higher) *this = higher;
  }
};
using Fields = std::vector<Field>;

enum class MergeMethod { replace, append, prepend };

/// An entry of `extraArgs`, its name without dashes. An empty value removes the flag.
struct Arg {
  std::string name;
  std::string value;
  Origin origin;
  MergeMethod method = MergeMethod::replace;
};

struct Env {
  std::string name;
  std::string value;
  Origin origin;
  doc::Value value_from = {};
};

struct Volume {
  std::string name;
  std::string host_path;
  std::string mount_path;
  std::string path_type = {};
  bool read_only = false;
  Origin origin = {};
};

/// `LocalEtcd::binary` for `systemd: false`, which asks for a pod whatever the lower layers say.
constexpr const char* no_binary = "false";

/// `LocalEtcd::backup_to` for `backup: false`, which turns backups off whatever the lower layers say.
constexpr const char* no_backup = "false";
/// `LocalEtcd::backup_recipients` for `recipients: []`, which turns encryption off whatever the lower layers say.
constexpr const char* no_recipients = "[]";

/// `etcd.local`.
struct LocalEtcd {
  Field image_repository;
  Field image_tag;
  Field version;
  Field data_dir;
  Field advertise_address;
  Fields advertise_subnets;
  Fields server_sans;
  Fields peer_sans;
  std::vector<Arg> args;
  std::vector<Env> envs;
  std::vector<Volume> volumes;
  /// The fields of the `systemd` section.
  Field binary;
  Field user;
  /// The fields of the `backup` section. The recipients are separated by line feeds.
  Field backup_to;
  Field backup_endpoint;
  Field backup_region;
  Field backup_ca_file;
  Field backup_every;
  Field backup_continuous;
  Field backup_keep;
  Field backup_keep_daily;
  Field backup_keep_weekly;
  Field backup_keep_monthly;
  Field backup_recipients;
  Field backup_server_side_encryption;
  Field backup_kms_key_id;
};

/// A ClusterConfiguration.
struct Cluster {
  std::string source;
  Field kubernetes_version;
  Field image_repository;
  Field certificates_dir;
  Field encryption_algorithm;
  Field certificate_validity;
  Field ca_validity;
  Field dns_domain;
  Field control_plane_endpoint;
  /// What `Node::startup_timeout` was before v1beta4.
  Field startup_timeout;
  /// The API server's `etcd-servers` argument.
  Field etcd_servers;
  LocalEtcd etcd;
};

struct Discovery {
  Field endpoint;
  Field token;
  Fields ca_cert_hashes;
  bool skip_ca_verification = false;
  Field file;
  Field timeout;
};

/// An InitConfiguration or JoinConfiguration.
struct Node {
  enum class Kind { init, join };

  std::string source;
  Kind kind = Kind::init;
  Field name;
  Field api_address;
  Field node_ip;
  Field patches_dir;
  Field etcd_api_timeout;
  /// How long the kubelet gives etcd to become ready.
  Field startup_timeout;
  Field certificate_key;
  bool control_plane = false;
  Discovery discovery;
  LocalEtcd etcd;
};

/// The documents of one or more files, in the order given.
struct Documents {
  std::vector<Cluster> clusters;
  std::vector<Node> nodes;
  /// Whether any kubeadm document in the files, of whatever kind, says `dryRun: true`.
  bool dry_run = false;
};

/// A text field of a document: its dotted path and its member. These tables drive reading, writing and merging.
template <class Document>
struct FieldPath {
  const char* path;
  Field Document::*member;
};

inline constexpr FieldPath<LocalEtcd> local_fields[] = {
    {"imageRepository", &LocalEtcd::image_repository},
    {"imageTag", &LocalEtcd::image_tag},
    {"version", &LocalEtcd::version},
    {"dataDir", &LocalEtcd::data_dir},
    {"advertiseAddress", &LocalEtcd::advertise_address},
    {"systemd.binary", &LocalEtcd::binary},
    {"systemd.user", &LocalEtcd::user},
};

/// The fields below `etcd.local.backup`. They do not affect a member's flags, and count only in the stored config.
inline constexpr FieldPath<LocalEtcd> backup_fields[] = {
    {"to", &LocalEtcd::backup_to},
    {"endpoint", &LocalEtcd::backup_endpoint},
    {"region", &LocalEtcd::backup_region},
    {"caFile", &LocalEtcd::backup_ca_file},
    {"every", &LocalEtcd::backup_every},
    {"continuous", &LocalEtcd::backup_continuous},
    {"keep", &LocalEtcd::backup_keep},
    {"keepDaily", &LocalEtcd::backup_keep_daily},
    {"keepWeekly", &LocalEtcd::backup_keep_weekly},
    {"keepMonthly", &LocalEtcd::backup_keep_monthly},
    {"recipients", &LocalEtcd::backup_recipients},
    {"serverSideEncryption", &LocalEtcd::backup_server_side_encryption},
    {"kmsKeyId", &LocalEtcd::backup_kms_key_id},
};

inline constexpr FieldPath<Cluster> cluster_fields[] = {
    {"kubernetesVersion", &Cluster::kubernetes_version},
    {"imageRepository", &Cluster::image_repository},
    {"certificatesDir", &Cluster::certificates_dir},
    {"encryptionAlgorithm", &Cluster::encryption_algorithm},
    {"certificateValidityPeriod", &Cluster::certificate_validity},
    {"caCertificateValidityPeriod", &Cluster::ca_validity},
    {"networking.dnsDomain", &Cluster::dns_domain},
    {"controlPlaneEndpoint", &Cluster::control_plane_endpoint},
    {"apiServer.timeoutForControlPlane", &Cluster::startup_timeout},
};

}  // namespace etcdboot::config
