#include "phases/restore/plan_config.hpp"

#include <fmt/core.h>

#include "lib/backup/settings.hpp"
#include "lib/cluster/stored_config.hpp"
#include "lib/config/backup.hpp"
#include "lib/config/read.hpp"
#include "lib/flags/flatten.hpp"
#include "lib/layers/node_layer.hpp"
#include "lib/pki/authorities.hpp"
#include "lib/render/binary.hpp"

namespace etcdboot::phases {
namespace {

std::string authorities_for_restore(const NodeView& node, const RestorePlan& plan) {
  return plan.trust.with_all_known(node.certificates[pki::Role::ca].certificate);
}

cluster::Upload upload_in(const SnapshotView& snapshot, const NodeView& node, const std::string& former_ca,
                          RestorePlan& plan) {
  const auto& stored = snapshot.stored_config();
  if (stored.empty()) return {};
  try {
    auto upload =
        cluster::verify_upload({stored, 1}, pki::with_authorities(authorities_for_restore(node, plan), former_ca));
    if (pki::is_revoked(cluster::signer_of_config(stored), plan.trust.revoked) &&
        upload.yaml != node.state.stored_config) {
      plan.findings.push_back({ProblemId::config_signer, cluster::config_key,
                               "the snapshot's config is signed by a certificate that has been revoked since",
                               "read what it gives with --dry-run; if that is yours, pass "
                               "--ignore-preflight-errors=ConfigSigner"});
    }
    return upload;
  } catch (const Error& error) {
    plan.diagnostics.warn({}, std::string("the snapshot's config is not used: ") + error.what() +
                                  "; if the CA has been rotated since, pass the old one with --former-ca");
    return {};
  }
}

config::Cluster document_in(const std::string& yaml) {
  return flags::flatten(config::read_saved(yaml, layers::stored_source).clusters);
}

// Takes the newer backup settings. The node's are newer than the snapshot's, unless the node has been away.
void take_newest_backup(config::Cluster& config, const cluster::Upload& upload, const SnapshotView& snapshot,
                        const NodeView& node) {
  const auto& seen = node.last_seen;
  const auto own = document_in(node.backup_config()).etcd;
  const auto relation = cluster::compare({snapshot.history}, {seen.history});
  const bool is_newer =
      seen.upload_order != 0 && relation != cluster::Relation::stranger && upload.order > seen.upload_order;
  if (!config::has_backup(own) || is_newer) return;
  const auto recipients = config.etcd.backup_recipients;
  config::set_backup(config.etcd, own);
  // Only `recipients: []` ends encryption.
  if (!own.backup_recipients && own.backup_to.value != config::no_backup) config.etcd.backup_recipients = recipients;
}

// The oldest program that the members have reported, if it is of the minor that wrote the snapshot; or "".
std::string program_in_reports(const SnapshotView& snapshot, const flags::Version& written_by,
                               const std::string& authorities) {
  std::string oldest;
  for (const auto& [id, value] : snapshot.reports) {
    const auto report = cluster::verify_report(value, snapshot.history.name.cluster_id, id, authorities);
    const auto release = report ? render::release_of(report->program) : std::nullopt;
    if (release && release->minor == written_by.minor && (oldest.empty() || release < render::release_of(oldest)))
      oldest = report->program;
  }
  return oldest;
}

// What to run in the place of `planned`, or "" if there is nothing better.
std::string earlier_program(const render::Image& planned, const flags::Version& release,
                            const flags::Version& written_by, const std::string& reported, const host::Facts& facts) {
  const auto binary = render::program_in(reported);
  const bool is_other_minor = release.minor != written_by.minor;
  if (!render::program_in(planned.reference).empty()) {
    // A package may have replaced the binary since it was reported.
    const auto found =
        binary.empty() || !facts.version_of ? std::nullopt : flags::Version::parse(facts.version_of(binary));
    return found && found->minor == written_by.minor && (is_other_minor || *found < release) ? reported : "";
  }
  const auto image = render::split_reference(planned.reference);
  const auto with_tag = [&](const std::string& tag) { return image.repository + "/" + image.name + ":" + tag; };
  if (!reported.empty() && binary.empty() && (is_other_minor || render::release_of(reported) < release))
    return with_tag(render::split_reference(reported).tag);
  return is_other_minor ? with_tag(render::newest_tag(written_by.minor)) : "";
}

}  // namespace

std::string config_for_restore(const NodeView& node, const UserConfig& user, const SnapshotView& snapshot,
                               const std::string& former_ca, RestorePlan& plan) {
  const auto upload = upload_in(snapshot, node, former_ca, plan);
  const auto& base = upload.yaml.empty() ? node.state.stored_config : upload.yaml;
  if (base.empty() && !user.has_cluster_file() && snapshot.stored_config().empty()) return "";
  std::vector clusters{document_in(base)};
  take_newest_backup(clusters.front(), upload, snapshot, node);
  append(clusters, user.inputs().clusters);
  auto merged = flags::flatten(clusters);
  merged.etcd = backup::as_safe_as(merged.etcd, clusters.front().etcd, plan.diagnostics);
  return layers::storable_config({merged});
}

std::string bring_release_back(NodeView& node, const UserConfig& user, const SnapshotView& snapshot,
                               RestorePlan& plan) {
  const auto written_by = flags::Version::of_cluster(snapshot.contents.cluster_version);
  const auto planned =
      render::draft(saved_inputs(node, user, nullptr, LostAddress::detect_anew).inputs, node.facts).image;
  if (!written_by || written_by->minor < flags::oldest_minor || !planned.release) return "";
  const auto given = user.inputs();
  const bool is_asked_for = render::program_in(planned.reference).empty()
                                ? static_cast<bool>(render::highest(given, &config::LocalEtcd::image_tag))
                                : static_cast<bool>(render::binary_of(given));
  const auto reported = program_in_reports(snapshot, *written_by, authorities_for_restore(node, plan));
  auto program = is_asked_for ? "" : earlier_program(planned, *planned.release, *written_by, reported, node.facts);
  if (program.empty()) {
    if (planned.release->minor == written_by->minor + 1) {
      plan.diagnostics.warn({}, fmt::format("the snapshot is from etcd {}, and {} upgrades it; to stay, set {} in a "
                                            "--config to a release of {}",
                                            written_by->series(), planned.release->str(),
                                            render::version_field(planned), written_by->series()));
    }
    return "";
  }

  config::Cluster earlier;
  const auto binary = render::program_in(program);
  earlier.etcd.binary.value = binary;
  if (binary.empty()) earlier.etcd.image_tag.value = render::split_reference(program).tag;
  auto stored = document_in(node.state.stored_config);
  // A config that names no image follows the running one, as kubeadm needs it to.
  if (!binary.empty() || stored.etcd.image_tag) {
    stored.etcd.version = {};
    node.state.stored_config = layers::storable_config({stored, earlier});
  }
  if (node.state.layer) {
    layers::edit_sources(*node.state.layer, [](const std::string& /*name*/, config::Documents& documents) {
      const auto forget_release = [](config::LocalEtcd& etcd) {
        etcd.image_tag = etcd.version = {};
        if (etcd.binary.value != config::no_binary) etcd.binary = {};
      };
      for (auto& each : documents.clusters) forget_release(each.etcd);
      for (auto& each : documents.nodes) forget_release(each.etcd);
    });
  }
  plan.diagnostics.note({}, "the snapshot is from etcd " + written_by->series() + ", so " + program + " is run; " +
                                render::version_field(planned) + " in a --config chooses another release");
  return program;
}

}  // namespace etcdboot::phases
