// The commands that report a cluster's health and members.

#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/doctor/doctor.hpp"
#include "phases/status/status.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

const char* member_role(const etcd::Member& member) { return member.is_learner ? "learner" : "voter"; }
const char* severity_word(const Finding& finding) {
  return finding.severity == Severity::hint ? "hint" : finding.severity == Severity::warning ? "warning" : "fault";
}

phases::MemberUpkeep upkeep_of(const phases::StatusReport& report, const etcd::Member& member) {
  const auto known = report.upkeep.find(member.id);
  return known != report.upkeep.end() ? known->second : phases::MemberUpkeep();
}

Strings alarm_names(const cluster::Survey& survey, const etcd::Member& member) {
  Strings names;
  for (const auto& alarm : survey.alarms) {
    if (alarm.member_id == member.id) names.push_back(alarm.name());
  }
  return names;
}

// By how many entries of the log a member is behind the leader; nothing if either does not tell.
std::optional<std::uint64_t> lag_of(const cluster::Survey& survey, const cluster::MemberHealth& health) {
  const auto* leader = survey.leader();
  if (!health.status || leader == nullptr || !leader->status) return std::nullopt;
  const auto reached =
      health.status->applied_index != 0 ? health.status->applied_index : health.status->committed_index;
  return leader->status->committed_index - std::min(reached, leader->status->committed_index);
}

std::optional<std::uint64_t> quota_percent(const cluster::MemberHealth& health, const phases::MemberUpkeep& upkeep) {
  if (!health.status || upkeep.quota == 0) return std::nullopt;
  return health.status->database_size * 100 / upkeep.quota;
}

Value describe_member(const etcd::Member& member) {
  return Value::map({{"id", etcd::to_string(member.id)},
                     {"name", member.name},
                     {"role", member_role(member)},
                     {"started", member.has_started()},
                     {"peerURLs", net::to_strings(member.peer_urls)},
                     {"clientURLs", net::to_strings(member.client_urls)}});
}

Value describe_health(const phases::StatusReport& report, const cluster::MemberHealth& health) {
  const auto upkeep = upkeep_of(report, health.member);
  auto item = describe_member(health.member);
  item.slot("leader") = health.is_leader();
  item.slot("healthy") = health.is_healthy();
  if (!health.is_healthy()) item.slot("fault") = health.fault;
  item.slot("config") = phases::name_of(upkeep.config);
  item.slot("trust") = phases::name_of(upkeep.trust);
  if (!upkeep.version.empty()) item.slot("etcdbootVersion") = upkeep.version;
  if (upkeep.certificates_expire != 0) item.slot("certificatesExpire") = text::format_time(upkeep.certificates_expire);
  item.slot("alarms") = alarm_names(report.survey, health.member);
  if (!health.status) return item;
  const auto& status = *health.status;
  item.slot("version") = status.version;
  if (health.data.storage) item.slot("storageVersion") = health.data.storage->series();
  item.slot("databaseBytes") = status.database_size;
  item.slot("databaseBytesInUse") = status.database_in_use;
  if (const auto percent = quota_percent(health, upkeep)) {
    item.slot("quotaBytes") = upkeep.quota;
    item.slot("quotaPercent") = *percent;
  }
  if (const auto lag = lag_of(report.survey, health)) item.slot("lag") = *lag;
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
                            {"severity", severity_word(each)},
                            {"subject", each.subject},
                            {"message", without_secrets(each.message)},
                            {"fix", without_secrets(each.fix)}});
    if (!each.command.empty()) item.slot("command") = each.command.str();
    list.push(std::move(item));
  }
  return list;
}

Value describe_backup(const backup::Settings& settings, std::time_t newest, std::time_t now) {
  auto item = Value::map({{"to", settings.to}, {"everySeconds", settings.every / 1s}});
  if (newest == 0) return item;
  item.slot("newest") = text::format_time(newest);
  item.slot("ageSeconds") = age_in_seconds(newest, now);
  return item;
}

Strings health_row(const phases::StatusReport& report, const cluster::MemberHealth& health) {
  const auto& member = health.member;
  const auto upkeep = upkeep_of(report, member);
  const auto lag = lag_of(report.survey, health);
  const auto percent = quota_percent(health, upkeep);
  return {member.name,
          etcd::to_string(member.id),
          health.is_leader() ? "leader" : member_role(member),
          health.is_healthy() ? "healthy" : "unhealthy",
          health.status ? health.status->version : "",
          health.status ? text::format_size(health.status->database_size) : "",
          lag ? std::to_string(*lag) : "",
          text::join(alarm_names(report.survey, member), ","),
          percent ? fmt::format("{}%", *percent) : "",
          phases::name_of(upkeep.config),
          upkeep.certificates_expire != 0 ? text::cut(text::format_time(upkeep.certificates_expire), "T").before : ""};
}

std::string print_finding(const std::string& label, const Finding& finding) {
  const auto line = [](const std::string& start, const std::string& rest) {
    return rest.empty() ? "" : start + text::printable(rest) + "\n";
  };
  return line(label, without_secrets(finding.message)) + line("  fix: ", without_secrets(finding.fix));
}

std::string print_verdict(const phases::StatusReport& report) {
  const auto counted = [](int count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  const auto& survey = report.survey;
  std::string verdict = report.problems.empty() ? "The cluster is healthy" : "The cluster is unhealthy";
  if (!survey.members.empty()) {
    const auto voters_that = [&](const auto& test) {
      return std::ranges::count_if(survey.members, [&](const auto& each) { return each.is_voter() && test(each); });
    };
    const auto up = voters_that([](const auto& each) { return each.votes() || each.denies_access; });
    const auto hidden =
        voters_that([](const auto& each) { return each.presence == cluster::Presence::hidden && !each.denies_access; });
    const auto all = counted(survey.voters(), "voter");
    verdict += hidden == 0 ? fmt::format(": {} of {} up", up, all)
                           : fmt::format(": of {}, {} up, and {} that will not tell this node", all, up, hidden);
    if (up > survey.healthy_voters())
      verdict += fmt::format("; this node may not read from {}", up - survey.healthy_voters());
  }
  if (survey.voting() > 0) verdict += "; it survives " + counted(survey.spare_voters(), "more failure");
  return verdict + ".\n";
}

std::string print_status(const phases::StatusReport& report) {
  std::vector<Strings> rows{
      {"NAME", "ID", "ROLE", "HEALTH", "VERSION", "DATABASE", "LAG", "ALARMS", "QUOTA", "CONFIG", "CERTS EXPIRE"}};
  for (const auto& health : report.survey.members) rows.push_back(health_row(report, health));
  auto lines = (report.survey.members.empty() ? "" : table(rows) + "\n") + print_verdict(report);
  const auto agreed = report.survey.cluster_version();
  const auto runs_newer = [&](const cluster::MemberHealth& each) {
    return each.version() && each.version()->minor > agreed->minor;
  };
  if (agreed && std::ranges::any_of(report.survey.members, runs_newer))
    lines += "The cluster works at version " + agreed->series() + ".\n";
  if (!report.key_holders.empty()) lines += "The CA key is on " + text::join(report.key_holders, ", ") + ".\n";
  if (report.backup && report.newest_backup != 0)
    lines += fmt::format("The newest backup is {} old, in {}{}.\n", print_age(report.newest_backup, report.now),
                         report.backup->to,
                         report.is_backup_hearsay ? ", as the nodes report; it cannot be read from here" : "");
  for (const auto& problem : report.problems) lines += print_finding("problem: ", problem);
  return lines;
}

std::string print_doctor(const Findings& findings) {
  std::string lines;
  for (const auto& each : findings) {
    lines += print_finding(fmt::format("{}: [{}] ", severity_word(each), each.id_name()), each);
    if (!each.command.empty()) lines += "  run: " + text::printable(each.command.str()) + "\n";
  }
  return lines;
}

std::string print_members(const etcd::MemberList& list) {
  std::vector<Strings> rows{{"NAME", "ID", "ROLE", "PEER URLS", "CLIENT URLS"}};
  for (const auto& member : list.members) {
    rows.push_back({member.has_started() ? member.name : "(unstarted)", etcd::to_string(member.id), member_role(member),
                    net::comma_list(member.peer_urls), net::comma_list(member.client_urls)});
  }
  return table(rows);
}

}  // namespace

Output run_status(const Call& call) {
  const auto report = phases::status(call.world, any_etcd_in(call), controls_in(call.arguments));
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
                          {"caKeyHolders", report.key_holders},
                          {"findings", describe_findings(report.problems)},
                          {"warnings", sentences_of(report.warnings)}});
  if (const auto agreed = survey.cluster_version()) data.slot("clusterVersion") = agreed->series();
  data.slot("downgradeEnabled") = survey.is_downgrading;
  if (report.backup) {
    data.slot("backup") = describe_backup(*report.backup, report.newest_backup, report.now);
    data.slot("backup").slot("storeRead") = !report.is_backup_hearsay;
  }
  return failing_on(report.problems, {print_status(report), data});
}

Output run_doctor(const Call& call) {
  const auto report = phases::doctor(call.world, any_etcd_in(call), controls_in(call.arguments), call.rehearse);
  auto faults = report.findings;
  std::erase_if(faults, [](const Finding& each) { return each.severity == Severity::warning; });
  return failing_on(faults, {print_doctor(report.findings) + print_doctor(report.hints) +
                                 (faults.empty() ? "No fault was found.\n" : ""),
                             Value::map({{"healthy", faults.empty()},
                                         {"findings", describe_findings(report.findings)},
                                         {"hints", describe_findings(report.hints)}})});
}

Output run_member_list(const Call& call) {
  const auto list = phases::list_members(call.world, any_etcd_in(call), controls_in(call.arguments).timeout());
  auto members = Value::list();
  for (const auto& member : list.members) members.push(describe_member(member));
  return {print_members(list), Value::map({{"clusterId", etcd::to_string(list.cluster_id)}, {"members", members}})};
}

}  // namespace etcdboot::cmd
