// The commands that tell how a cluster stands.

#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/doctor/doctor.hpp"
#include "phases/status/status.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

Value describe_member(const etcd::Member& member) {
  return Value::map({{"id", etcd::to_string(member.id)},
                     {"name", member.name},
                     {"role", member.is_learner ? "learner" : "voter"},
                     {"started", member.has_started()},
                     {"peerURLs", net::to_strings(member.peer_urls)},
                     {"clientURLs", net::to_strings(member.client_urls)}});
}

Value describe_health(const phases::StatusReport& report, const cluster::MemberHealth& health) {
  const auto& survey = report.survey;
  const auto known = report.upkeep.find(health.member.id);
  const auto upkeep = known != report.upkeep.end() ? known->second : phases::MemberUpkeep();
  auto item = describe_member(health.member);
  item.slot("leader") = health.is_leader();
  item.slot("healthy") = health.is_healthy();
  if (!health.is_healthy()) item.slot("fault") = health.fault;
  item.slot("config") = phases::name_of(upkeep.config);
  item.slot("trust") = phases::name_of(upkeep.trust);
  if (!upkeep.version.empty()) item.slot("etcdbootVersion") = upkeep.version;
  if (upkeep.certificates_end != 0) item.slot("certificatesExpire") = text::format_time(upkeep.certificates_end);
  item.slot("alarms") = Value::list();
  for (const auto& alarm : survey.alarms) {
    if (alarm.member_id == health.member.id) item.slot("alarms").push(alarm.name());
  }
  if (!health.status) return item;
  const auto& status = *health.status;
  item.slot("version") = status.version;
  item.slot("databaseBytes") = status.database_size;
  item.slot("databaseBytesInUse") = status.database_in_use;
  if (upkeep.quota != 0) {
    item.slot("quotaBytes") = upkeep.quota;
    item.slot("quotaPercent") = status.database_size * 100 / upkeep.quota;
  }
  const auto* leader = survey.leader();
  const auto reached = status.applied_index != 0 ? status.applied_index : status.committed_index;
  if (leader != nullptr && leader->status)
    item.slot("lag") = leader->status->committed_index - std::min(reached, leader->status->committed_index);
  return item;
}

Strings sentences_of(const Findings& findings) {
  Strings sentences;
  for (const auto& finding : findings)
    sentences.push_back(finding.message + (finding.fix.empty() ? "" : "; " + finding.fix));
  return sentences;
}

Value describe_findings(const Findings& findings) {
  auto list = Value::list();
  for (const auto& each : findings) {
    auto item = Value::map({{"id", each.id_name()},
                            {"severity", each.severity == Severity::warning ? "warning" : "fault"},
                            {"subject", each.subject},
                            {"message", without_secrets(each.message)},
                            {"fix", each.fix}});
    if (!each.command.empty()) item.slot("command") = each.command;
    list.push(std::move(item));
  }
  return list;
}

Value describe_backup(const backup::Settings& settings, std::time_t newest, std::time_t now) {
  auto item = Value::map({{"to", settings.to}, {"everySeconds", settings.every / 1s}});
  if (newest == 0) return item;
  item.slot("newest") = text::format_time(newest);
  item.slot("ageSeconds") = std::max<std::time_t>(now - newest, 0);
  return item;
}

}  // namespace

Output run_status(const Call& call) {
  const auto report = phases::status(call.world, target_in(call.arguments), controls_in(call.arguments).timeout());
  const auto& survey = report.survey;
  for (const auto& warning : sentences_of(report.warnings)) call.terminal.warn(warning);

  auto members = Value::list();
  for (const auto& health : survey.members) members.push(describe_health(report, health));
  auto data = Value::map({{"clusterId", etcd::to_string(survey.cluster_id)},
                          {"healthy", report.problems.empty()},
                          {"quorum", survey.quorum.is_yes()},
                          {"quorumKnown", !survey.quorum.is_unknown()},
                          {"voters", survey.voters()},
                          {"healthyVoters", survey.healthy_voters()},
                          {"failuresTolerated", survey.spare_voters()},
                          {"members", members},
                          {"findings", describe_findings(report.problems)},
                          {"problems", sentences_of(report.problems)},
                          {"warnings", sentences_of(report.warnings)}});
  if (report.backup) data.slot("backup") = describe_backup(*report.backup, report.newest_backup, report.now);
  return failing_on(report.problems, {data});
}

Output run_doctor(const Call& call) {
  const auto findings = phases::doctor(call.world, target_in(call.arguments), controls_in(call.arguments).timeout());
  auto faults = findings;
  std::erase_if(faults, [](const Finding& each) { return each.severity == Severity::warning; });
  return failing_on(faults, {Value::map({{"healthy", faults.empty()}, {"findings", describe_findings(findings)}})});
}

Output run_member_list(const Call& call) {
  const auto list = phases::list_members(call.world, target_in(call.arguments), controls_in(call.arguments).timeout());
  auto members = Value::list();
  for (const auto& member : list.members) members.push(describe_member(member));
  return {Value::map({{"clusterId", etcd::to_string(list.cluster_id)}, {"members", members}})};
}

}  // namespace etcdboot::cmd
