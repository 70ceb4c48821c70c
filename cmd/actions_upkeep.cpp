// The commands for certificates and the database.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/commands/certs.hpp"
#include "phases/commands/defrag.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;
using CertificateState = phases::ExpiryReport::State;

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

}  // namespace

Output run_certs_check(const Call& call) {
  const auto report = phases::check_expiration(call.world, config_in(call.arguments),
                                               period_in(call.arguments, "warn-within").value_or(0s));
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
  const auto report =
      phases::renew_certificates(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"),
                                              arguments.words, period_in(arguments, "within")});
  auto data = describe_expiry(report.after);
  data.slot("due") = report.was_any_due;
  return {data, report.outcome};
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
