#include "phases/views/shared.hpp"

#include "lib/config/backup.hpp"
#include "lib/config/read.hpp"
#include "lib/config/write.hpp"
#include "lib/diag/version.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/pki/crypto.hpp"
#include "lib/pki/validity.hpp"
#include "lib/render/image.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::phases {
namespace {

std::string replacement_of(const member::Spec& member, const host::Facts& facts) {
  if (!member.runs_host_binary() || !facts.version_of) return "";
  const auto now = flags::Version::parse(facts.version_of(member.program()));
  const auto rendered = render::release_of(member.image());
  return now && rendered && now != rendered ? now->str() : "";
}

cluster::TrustNote trust_note_of(const NodeView& node) {
  const auto& certificates = node.certificates;
  const auto trust = cluster::own_trust(certificates);
  cluster::TrustNote note{
      .order = trust.order,
      .needs_certificates = !trust.roles_to_replace(certificates).empty(),
      .needs_restart = node.restart_due != node::RestartDue::none || (node.member && lacks_list(*node.member, trust)),
      .authorities = pki::pins_in(certificates[pki::Role::ca].certificate),
      .key = pki::pin_of_signer(certificates[pki::Role::ca]),
      .splits_client_ports = node.member && node.member->settings().has("listen-client-http-urls")};
  if (node.member && !lacks_list(*node.member, trust))
    note.refused = node.restart_due == node::RestartDue::none ? trust.revoked.size() : node.refused;
  for (const auto role : pki::leaf_roles) append(note.serials, pki::serials_in(certificates[role].certificate));
  note.serials = text::distinct(note.serials);
  const auto spare = node.spares.certificates.find(pki::Role::peer);
  note.has_only_new_ca = trust.stage == cluster::Trust::Stage::issuing &&
                         !trust.must_replace(certificates[pki::Role::peer].certificate) &&
                         (spare == node.spares.certificates.end() || !trust.must_replace(spare->second));
  for (const auto& [pin, key] : node.spares.keys) {
    if (pin != note.key) note.spare_keys.push_back(pin);
  }
  return note;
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

bool can_check_stored(const etcd::Client& client, const ClusterTarget& target) {
  return !client.tls().authority.empty() && !target.is_other_tools;
}

SharedView observe_shared_trust(etcd::Client& client, etcd::Id cluster_id, const pki::Bundle& certificates) {
  SharedView shared{.stored_trust = client.get(cluster::trust_key)};
  auto verdict = cluster::verify_trust(shared.stored_trust.value, certificates);
  shared.trust_verdict = verdict.kind;
  shared.trust = std::move(verdict.trust);
  shared.reports =
      cluster::read_reports(client, cluster_id, shared.trust.with_new_ca(client.tls().authority), shared.trust.revoked);
  return shared;
}

cluster::Upload read_upload(etcd::Client& client, const cluster::Trust& trust) {
  return cluster::verify_upload(client.get(cluster::config_key), trust.with_new_ca(client.tls().authority),
                                trust.revoked);
}

std::string read_stored_config(etcd::Client& client) {
  return cluster::verify_upload(client.get(cluster::config_key), client.tls().authority, client.tls().revoked).yaml;
}

SharedView with_stored_config(etcd::Client& client, SharedView shared) {
  shared.upload = read_upload(client, shared.trust);
  shared.digest = config_digest(shared.upload.yaml);
  shared.backup = backup_settings_in(shared.upload.yaml);
  shared.values = layers::values_in(stored_document(shared.upload.yaml));
  return shared;
}

SharedView observe_shared(etcd::Client& client, etcd::Id cluster_id, const pki::Bundle& certificates) {
  return with_stored_config(client, observe_shared_trust(client, cluster_id, certificates));
}

SharedView with_own_report(const World& world, const NodeView& node, const cluster::Survey& survey, SharedView shared) {
  if (node.member && node.identity.cluster_id == survey.cluster_id && survey.find(node.identity.member_id) != nullptr)
    shared.reports[node.identity.member_id] = report_of(node, node::load_upkeep(world.files, node.identity));
  return shared;
}

config::Cluster stored_document(const std::string& yaml) {
  const auto clusters = config::read_saved(yaml, layers::stored_source).clusters;
  return clusters.empty() ? config::Cluster() : clusters.front();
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

bool lacks_list(const member::Spec& member, const cluster::Trust& trust) {
  return !trust.list.empty() && (!member.settings().has("client-crl-file") || !member.settings().has("peer-crl-file"));
}

cluster::Report report_of(const NodeView& node, const node::Upkeep& upkeep) {
  using cluster::Attempt;
  cluster::Report report{node.state.lags_stored_config ? "" : config_digest(node.state.stored_config),
                         node.is_edited()};
  const auto* change = node.unfinished<node::ApplyRecord>();
  const Attempt running{Attempt::Kind::running, change != nullptr ? change->upload : ""};
  for (const auto& attempt : {running, node.state.failed_attempt, upkeep.attempt}) {
    if (!attempt.upload.empty()) report.attempts.push_back(attempt);
  }

  for (const auto& each : pki::roles) {
    const auto validity = pki::validity_of(node.certificates, each.role);
    if (validity && (report.certificates_expire == 0 || validity->expires < report.certificates_expire))
      report.certificates_expire = validity->expires;
  }
  report.backup = upkeep.backup;
  report.trust = trust_note_of(node);
  report.version = program_version;
  report.is_overwritten = node.is_overwritten();
  report.lacks_room = upkeep.database.lacks_room;
  if (!node.member) return report;
  report.program = node.member->image();
  report.replaced_by = replacement_of(*node.member, node.facts);
  report.sets_retention = sets_retention(*node.member);
  report.own_values = layers::own_values(node.state, node.facts);
  return report;
}

}  // namespace etcdboot::phases
