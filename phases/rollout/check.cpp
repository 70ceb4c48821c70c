#include "phases/rollout/check.hpp"

#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using AttemptKind = cluster::Attempt::Kind;

bool has_config(const cluster::Report& report, const SharedView& shared) {
  return shared.upload.yaml.empty() || report.config == shared.digest;
}

Finding describe_config_state(const std::string& name, const cluster::Report* report, const SharedView& shared) {
  const auto state = config_state(report, shared);
  if (state == ConfigState::unknown) {
    return {ProblemId::config_unknown, name, name + " has no report with a valid signature",
            "run `etcdboot maintain` there, or `etcdboot timer enable`"};
  }
  if (state == ConfigState::edited) {
    return {ProblemId::config_edited, name,
            "the member's definition on " + name + " was changed by hand, and no timer overwrites that",
            "run `etcdboot apply` there, with the edit as an --etcd-arg or a patch if it is to stay"};
  }
  if (state == ConfigState::overwritten) {
    // A rollout waits for a timer that has not tried yet.
    const auto attempt = attempt_of(report, shared);
    auto finding = describe_overwritten(name);
    if (attempt == AttemptKind::none || attempt == AttemptKind::running) finding.severity = Severity::warning;
    return finding;
  }
  const auto attempt = report->attempt_at(shared.upload.id());
  if (attempt.kind == AttemptKind::failed) {
    return {ProblemId::config_failed, name,
            "the stored config failed on " + name + ", and no timer tries it again: " + attempt.cause,
            "correct it with `etcdboot config upload`; or repair that node, and run `etcdboot apply` there"};
  }
  if (attempt.kind == AttemptKind::refused) {
    return {ProblemId::config_failed, name, name + " refuses the stored config: " + attempt.cause,
            "repair that node, whose timer then tries again; or correct the config with `etcdboot config upload`"};
  }
  if (attempt.kind == AttemptKind::needs_outage)
    return {ProblemId::needs_outage, name, name + " lacks the stored config: " + attempt.cause,
            "run `etcdboot apply` there"};
  return {ProblemId::config_behind, name, name + " does not have the stored config yet",
          "run `etcdboot apply` there, unless it has a timer with --apply"};
}

}  // namespace

Finding describe_overwritten(const std::string& name) {
  return {ProblemId::config_overwritten, name,
          "kubeadm has written the member's definition on " + name +
              ", which so lacks the stored config, the node's layer, the seal and any revocation list",
          "run `etcdboot apply` there, unless it has a timer with --apply; and pass --etcd-upgrade=false to `kubeadm "
          "upgrade`"};
}

std::string rollout_due(const cluster::Report& report, const SharedView& shared) {
  if (!has_config(report, shared)) return shared.upload.id();
  if (trust_state(&report, shared.trust) == TrustState::needs_restart) return shared.trust.id();
  return report.is_overwritten ? cluster::after_kubeadm : "";
}

ConfigState config_state(const cluster::Report* report, const SharedView& shared) {
  if (report == nullptr) return ConfigState::unknown;
  const auto attempt = has_config(*report, shared) ? AttemptKind::none : attempt_of(report, shared);
  if (attempt == AttemptKind::failed || attempt == AttemptKind::refused) return ConfigState::failed;
  if (report->is_overwritten) return ConfigState::overwritten;
  return report->is_edited             ? ConfigState::edited
         : has_config(*report, shared) ? ConfigState::current
                                       : ConfigState::behind;
}

Findings check_config_states(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (config_state(report, shared) != ConfigState::current)
      findings.push_back(describe_config_state(health.member.label(), report, shared));
  }
  return findings;
}

Findings check_not_replayed(const cluster::Upload& upload, const node::Upkeep& upkeep) {
  if (upload.order >= upkeep.newest_upload) return {};
  return {{ProblemId::config_replayed, cluster::config_key,
           std::string("the stored config ") +
               (upload.yaml.empty() ? "has been deleted"
                                    : "is older than one that this node has seen, or is from an older etcdboot") +
               ", so no timer acts on it",
           "find out who wrote it; then run `etcdboot config upload --replace --config FILE`"}};
}

cluster::Attempt attempt_after(const Error& error, const std::string& upload) {
  const auto& first = error.problems().front();
  if (can_pass_by_waiting(first.id)) return {};
  return {first.id == ProblemId::needs_outage ? AttemptKind::needs_outage : AttemptKind::refused, upload, first.str()};
}

cluster::Attempt::Kind attempt_of(const cluster::Report* report, const SharedView& shared) {
  const auto rollout = report != nullptr ? rollout_due(*report, shared) : "";
  return rollout.empty() ? AttemptKind::none : report->attempt_at(rollout).kind;
}

}  // namespace etcdboot::phases
