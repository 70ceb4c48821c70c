#include "phases/observe/shared.hpp"

#include "lib/config/backup.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/validity.hpp"
#include "lib/text/encoding.hpp"
#include "phases/observe/user_config.hpp"

namespace etcdboot::phases {
namespace {

config::Cluster stored_document(const std::string& yaml) {
  const auto clusters = config::read_saved(yaml, stored_source).clusters;
  return clusters.empty() ? config::Cluster() : clusters.front();
}

}  // namespace

std::string config_digest(const std::string& yaml) {
  return text::to_hex(pki::sha256(with_backup_of(yaml, "")).substr(0, 8));
}

const cluster::Report* SharedView::report_of(etcd::Id member) const {
  const auto found = reports.find(member);
  if (found == reports.end()) return nullptr;
  const auto& report = found->second;
  return report ? &*report : nullptr;
}

SharedView observe_shared(etcd::Client& client, etcd::Id cluster_id) {
  auto upload = cluster::verify_upload(client.get(cluster::config_key), client.tls().authority);
  const auto digest = config_digest(upload.yaml);
  const auto backup = backup_settings_in(upload.yaml);
  return {std::move(upload), digest, backup, cluster::read_reports(client, cluster_id)};
}

SharedView with_own_report(const World& world, const NodeView& node, const cluster::Survey& survey, SharedView shared) {
  if (node.member && node.identity.cluster_id == survey.cluster_id && survey.find(node.identity.member_id) != nullptr)
    shared.reports[node.identity.member_id] = report_of(node, node::load_upkeep(world.files, node.identity));
  return shared;
}

std::optional<backup::Settings> backup_settings_in(const std::string& yaml) {
  Diagnostics diagnostics;
  auto settings = backup::read_settings({stored_document(yaml)}, diagnostics);
  diagnostics.raise();
  return settings;
}

std::string with_backup_of(const std::string& yaml, const std::string& other) {
  auto document = stored_document(yaml);
  config::set_backup(document.etcd, stored_document(other).etcd);
  return config::to_yaml({{document}, {}});
}

bool is_edited(const NodeView& node) {
  return node.installed && !node.journal && !node.state.member.empty() && node.state.member != node.installed->text();
}

cluster::Report report_of(const NodeView& node, const node::Upkeep& upkeep) {
  using cluster::Attempt;
  cluster::Report report{node.state.lags_stored_config ? "" : config_digest(node.state.stored_config), is_edited(node)};
  const auto* change = node.journal ? std::get_if<node::ChangeRecord>(&*node.journal) : nullptr;
  const Attempt running{Attempt::Kind::running, change != nullptr ? change->upload : ""};
  for (const auto& attempt : {running, node.state.failed_attempt, upkeep.attempt}) {
    if (!attempt.upload.empty()) report.attempts.push_back(attempt);
  }

  for (const auto& each : pki::roles) {
    const auto validity = pki::validity_of(node.certificates, each.role);
    if (validity && (report.certificates_end == 0 || validity->ends < report.certificates_end))
      report.certificates_end = validity->ends;
  }
  report.backup = upkeep.backup;
  return report;
}

}  // namespace etcdboot::phases
