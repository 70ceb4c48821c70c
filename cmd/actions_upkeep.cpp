// The commands for certificates, snapshots and the database.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/commands/certs.hpp"
#include "phases/commands/defrag.hpp"
#include "phases/commands/refound.hpp"
#include "phases/commands/snapshot.hpp"
#include "phases/observe/snapshot.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;
using CertificateState = phases::ExpiryReport::State;

Duration warning_period(const std::string& typed) {
  const auto days = typed.ends_with('d') ? text::parse_unsigned(typed.substr(0, typed.size() - 1)) : std::nullopt;
  const auto period = typed.empty()             ? 0s
                      : days && *days < 100'000 ? 24h * static_cast<int>(*days)
                                                : text::parse_duration(typed).value_or(-1s);
  if (period < 0s)
    throw Error(Exit::invalid, "--warn-within " + text::quote(typed) + " is not a duration", "write it as 30d or 720h");
  return period;
}

std::string state_name(CertificateState state) {
  return Strings{"ok", "expiring", "expired", "missing"}.at(static_cast<std::size_t>(state));
}

Value describe_expiry(const phases::ExpiryReport& report) {
  auto data = Value::map({{"certificates", Value::list()}, {"caKeyPresent", report.has_ca_key}});
  for (const auto& each : report.certificates) {
    auto item = Value::map({{"name", each.name}, {"path", each.path}, {"status", state_name(each.state)}});
    if (each.state != CertificateState::missing) {
      item.slot("expires") = text::format_time(each.ends);
      item.slot("secondsLeft") = each.seconds_left;
      if (!each.ending_ca.empty()) item.slot("endingCA") = each.ending_ca;
    }
    data.slot("certificates").push(std::move(item));
  }
  return data;
}

Output describe_refounding(const phases::RefoundReport& report) {
  if (report.definition) return {*report.definition, report.outcome, true};
  return {Value::map({{"id", etcd::to_string(report.status.member_id)},
                      {"clusterId", etcd::to_string(report.status.cluster_id)},
                      {"revision", report.status.revision},
                      {"formerMembers", report.former_members}}),
          report.outcome};
}

}  // namespace

Output run_certs_check(const Call& call) {
  const auto report = phases::check_expiration(call.world, config_in(call.arguments),
                                               warning_period(call.arguments.last("warn-within")));
  Findings problems;
  for (const auto& each : report.certificates) {
    if (each.state == CertificateState::ok) continue;
    const bool is_by_ca = !each.ending_ca.empty();
    problems.push_back(
        {"CertificateEnds", Severity::guard, each.name,
         each.path + " is " + state_name(each.state) + (is_by_ca ? " with the CA " + text::quote(each.ending_ca) : ""),
         each.state == CertificateState::missing ? "put it back, or run `etcdboot apply`"
         : is_by_ca                              ? pki::advice_on_ending_ca
                                                 : "run `etcdboot certs renew`"});
  }
  return failing_on(problems, {describe_expiry(report)});
}

Output run_certs_renew(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::renew_certificates(
      call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"), arguments.words});
  return {describe_expiry(report.after), report.outcome};
}

Output run_snapshot_save(const Call& call) {
  const auto& file = call.arguments.words.at(0);
  const auto report =
      phases::save_snapshot(call.world, {target_in(call.arguments), controls_in(call.arguments).timeout(), file});
  return {Value::map({{"file", file},
                      {"bytes", report.saved.size},
                      {"sha256", report.saved.sha256},
                      {"endpoint", report.endpoint.str()}}),
          phases::Outcome{true}};
}

Output run_snapshot_status(const Call& call) {
  const auto& file = call.arguments.words.at(0);
  const auto snapshot = phases::observe_snapshot(call.world, file, !call.arguments.has("skip-hash-check"));
  auto members = Value::list();
  for (const auto& member : snapshot.members)
    members.push(Value::map(
        {{"id", etcd::to_string(member.id)}, {"name", member.name}, {"peerURLs", net::to_strings(member.peer_urls)}}));
  return {Value::map({{"file", file},
                      {"bytes", snapshot.file.size},
                      {"sha256", snapshot.file.sha256},
                      {"hasChecksum", !snapshot.file.digest.empty()},
                      {"revision", snapshot.contents.revision},
                      {"keys", snapshot.contents.keys},
                      {"clusterVersion", snapshot.contents.cluster_version},
                      {"members", members}})};
}

Output run_snapshot_restore(const Call& call) {
  const auto& arguments = call.arguments;
  return describe_refounding(
      phases::restore_snapshot(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"),
                                            arguments.words.at(0), !arguments.has("skip-hash-check")}));
}

Output run_recover(const Call& call) {
  const auto& arguments = call.arguments;
  return describe_refounding(
      phases::recover(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite")}));
}

Output run_defrag(const Call& call) {
  const auto report = phases::defrag(
      call.world, {target_in(call.arguments), controls_in(call.arguments), call.arguments.has("compact")});
  auto members = Value::list();
  for (const auto& each : report.members) {
    members.push(Value::map({{"name", each.name},
                             {"bytesBefore", each.bytes_before},
                             {"bytesAfter", each.bytes_after},
                             {"bytesFreed", each.bytes_before - std::min(each.bytes_before, each.bytes_after)}}));
  }
  for (const auto& problem : report.problems) call.terminal.warn(problem.message + "; " + problem.fix);
  return failing_on(report.problems,
                    {Value::map({{"members", members}, {"alarmCleared", report.has_cleared_alarm}}), report.outcome});
}

}  // namespace etcdboot::cmd
