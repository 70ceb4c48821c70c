#include "phases/rollout/check.hpp"

#include <fmt/core.h>

#include "lib/flags/table.hpp"
#include "phases/trust/check_members.hpp"

namespace etcdboot::phases {
namespace {

using AttemptKind = cluster::Attempt::Kind;

bool has_config(const cluster::Report& report, const SharedView& shared) {
  return shared.upload.yaml.empty() || report.config == shared.digest;
}

std::string shown_name(const std::string& name) { return text::replace_all(name, flags::gate_prefix, "the gate "); }

std::string quoted_value(const std::string& value) { return value.empty() ? "left out" : text::quote(value); }

// `--forget` finds a flag, a variable or a field of `etcd.local` in a document. All else goes with its whole source.
std::string name_to_forget(const cluster::OwnValue& own) {
  const auto is_field = [&](const auto& field) { return own.name == field.path; };
  if (own.is_patched || own.name.starts_with(flags::gate_prefix) ||
      (std::ranges::any_of(config::cluster_fields, is_field) && std::ranges::none_of(config::local_fields, is_field)))
    return own.source;
  return own.name.starts_with('$') ? own.name.substr(1) : own.name;
}

Finding describe_config_state(const std::string& name, const cluster::Report* report, const SharedView& shared) {
  const auto state = config_state(report, shared);
  if (state == ConfigState::unknown) {
    return {ProblemId::config_unknown, name, name + " has no report with a valid signature",
            "run `etcdboot maintain` there, or `etcdboot timer enable`; or `etcdboot adopt`, if another tool runs it"};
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
  if (report->is_edited) return ConfigState::edited;
  if (!has_config(*report, shared)) return ConfigState::behind;
  return layers::overriding(report->own_values, shared.values).empty() ? ConfigState::current : ConfigState::overridden;
}

Findings check_config_states(const cluster::Survey& survey, const SharedView& shared) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    const auto state = config_state(report, shared);
    if (state == ConfigState::current || state == ConfigState::overridden) continue;
    auto& finding = findings.emplace_back(describe_config_state(health.member.label(), report, shared));
    // The member that is to blame has yet to get what may repair it.
    for (const auto& other : survey.members) {
      if (&other != &health && refuses_because_of(report, shared, other.member) &&
          config_state(shared.report_of(other.member.id), shared) == ConfigState::behind)
        finding.severity = Severity::warning;
    }
  }
  return findings;
}

Findings describe_overrides(const cluster::Survey& survey, const SharedView& shared,
                            const layers::NamedValues& uploaded) {
  Findings findings;
  for (const auto& health : survey.members) {
    const auto* report = shared.report_of(health.member.id);
    if (report == nullptr) continue;
    const auto name = health.member.label();
    Strings values;
    ShellCommand forget = "etcdboot apply";
    for (const auto& own : layers::overriding(report->own_values, uploaded)) {
      values.push_back(fmt::format("{} is {} (from {}), and not {}", shown_name(own.name), quoted_value(own.value),
                                   own.source, quoted_value(uploaded.at(own.name))));
      forget = forget.with("--forget").with(name_to_forget(own));
    }
    if (values.empty()) continue;
    findings.push_back({ProblemId::config_overridden, Severity::warning, name,
                        "the own layer of " + name + " overrides the stored config: " + text::join(values, "; "),
                        "unless that is meant, run " + forget.in_backticks() + " there"});
  }
  return findings;
}

Findings check_each_value_runs(const cluster::Survey& survey, const SharedView& shared) {
  std::map<std::string, std::size_t> overriders;
  for (const auto& health : survey.members) {
    if (const auto* report = shared.report_of(health.member.id)) {
      for (const auto& own : layers::overriding(report->own_values, shared.values)) ++overriders[own.name];
    }
  }
  Strings names;
  for (const auto& [name, count] : overriders) {
    if (count == survey.members.size()) names.push_back(shown_name(name));
  }
  if (names.empty()) return {};
  return {{ProblemId::config_overridden, "cluster",
           "no member runs the stored " + text::join(names, ", ") + ", as the own layer of each overrides that",
           "drop the override on each node with `etcdboot apply --forget NAME`; or upload what they run"}};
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
  cluster::Attempt attempt{first.id == ProblemId::needs_outage ? AttemptKind::needs_outage : AttemptKind::refused,
                           upload, first.str()};
  for (const auto& each : error.problems()) {
    if (!each.subject.empty()) add_once(attempt.subjects, each.subject);
  }
  return attempt;
}

bool refuses_because_of(const cluster::Report* report, const SharedView& shared, const etcd::Member& member) {
  if (attempt_of(report, shared) != AttemptKind::refused) return false;
  auto names = net::to_strings(member.peer_urls);
  names.push_back(member.label());
  const auto subjects = report->attempt_at(rollout_due(*report, shared)).subjects;
  return std::ranges::find_first_of(subjects, names) != subjects.end();
}

cluster::Attempt::Kind attempt_of(const cluster::Report* report, const SharedView& shared) {
  const auto rollout = report != nullptr ? rollout_due(*report, shared) : "";
  return rollout.empty() ? AttemptKind::none : report->attempt_at(rollout).kind;
}

}  // namespace etcdboot::phases
