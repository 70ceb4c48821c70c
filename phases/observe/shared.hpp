#pragma once

#include "lib/backup/settings.hpp"
#include "lib/cluster/reports.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/cluster/survey.hpp"
#include "lib/node/upkeep.hpp"
#include "phases/observe/node.hpp"

namespace etcdboot::phases {

/// What the nodes share through etcd.
struct SharedView {
  cluster::Upload upload = {};
  /// What the report of a member that has this config says.
  std::string digest = {};
  std::optional<backup::Settings> backup = {};
  cluster::Reports reports = {};

  /// Null unless the member has a report that is signed.
  const cluster::Report* report_of(etcd::Id member) const;
};

/// Of a stored config. Backups shape no member, so a change to them leaves it as it is.
std::string config_digest(const std::string& yaml);
/// Needs a quorum. Throws if the stored config is not signed.
SharedView observe_shared(etcd::Client& client, etcd::Id cluster_id);

/// `shared` with what this node would report now, if the survey lists its member.
SharedView with_own_report(const World& world, const NodeView& node, const cluster::Survey& survey, SharedView shared);

/// Those of a stored config. Throws if they are not valid.
std::optional<backup::Settings> backup_settings_in(const std::string& yaml);
/// A stored config with the backup section of another in the place of its own.
std::string with_backup_of(const std::string& yaml, const std::string& other);

/// Whether its definition is not the one that etcdboot left.
bool is_edited(const NodeView& node);
/// What this node has to report now.
cluster::Report report_of(const NodeView& node, const node::Upkeep& upkeep);

}  // namespace etcdboot::phases
