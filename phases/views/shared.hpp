#pragma once

#include "lib/backup/settings.hpp"
#include "lib/cluster/reports.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/survey.hpp"
#include "lib/cluster/trust.hpp"
#include "lib/layers/overrides.hpp"
#include "lib/node/upkeep.hpp"
#include "phases/views/node.hpp"
#include "phases/views/target.hpp"

namespace etcdboot::phases {

/// What the nodes share through etcd.
struct SharedView {
  cluster::Upload upload = {};
  /// The digest that a member reports once it has this config.
  std::string digest = {};
  std::optional<backup::Settings> backup = {};
  layers::NamedValues values = {};
  cluster::Reports reports = {};
  /// The record of trust in etcd if it is sound, and else this node's copy.
  cluster::Trust trust = {};
  cluster::TrustVerdict::Kind trust_verdict = cluster::TrustVerdict::Kind::accepted;
  etcd::KeyValue stored_trust = {};

  /// Null unless the member has a report that is signed.
  const cluster::Report* report_of(etcd::Id member) const;
};

/// The digest of a stored config. Backup settings shape no member, so they do not change the digest.
std::string config_digest(const std::string& yaml);
/// Whether what etcdboot has stored in the cluster can be checked, which takes the CA, and concerns this host.
bool can_check_stored(const etcd::Client& client, const ClusterTarget& target);
/// The record of trust and the reports, as a host with these certificates judges them. Needs a quorum.
SharedView observe_shared_trust(etcd::Client& client, etcd::Id cluster_id, const pki::Bundle& certificates);
/// `shared` with the stored config. Throws if that is not signed.
SharedView with_stored_config(etcd::Client& client, SharedView shared);
/// Reads the record of trust, the reports and the stored config.
SharedView observe_shared(etcd::Client& client, etcd::Id cluster_id, const pki::Bundle& certificates);
/// The stored config as it counts under this record.
cluster::Upload read_upload(etcd::Client& client, const cluster::Trust& trust);
/// The stored config's YAML, or "" if none is stored. It is judged by the node's own record, which the client has.
std::string read_stored_config(etcd::Client& client);
/// `shared` with what this node would report now, if the survey lists its member.
SharedView with_own_report(const World& world, const NodeView& node, const cluster::Survey& survey, SharedView shared);

config::Cluster stored_document(const std::string& yaml);
/// The backup settings of a stored config. Throws if they are not valid.
std::optional<backup::Settings> backup_settings_in(const std::string& yaml);
/// The stored config `yaml`, with the backup section of `other` in the place of its own.
std::string with_backup_of(const std::string& yaml, const std::string& other);

/// Whether the record has a revocation list, and the member's flags name none.
bool lacks_list(const member::Spec& member, const cluster::Trust& trust);
/// Whether the member's flags say how long history is kept, if only that it is for ever.
inline bool sets_retention(const member::Spec& member) { return member.settings().has("auto-compaction-retention"); }

cluster::Report report_of(const NodeView& node, const node::Upkeep& upkeep);

}  // namespace etcdboot::phases
