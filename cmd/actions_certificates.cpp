// The commands for certificates.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "lib/pki/authorities.hpp"
#include "phases/certs/issue.hpp"
#include "phases/certs/renew.hpp"
#include "phases/certs/revoke.hpp"
#include "phases/certs/rotate_ca.hpp"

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

Value describe_certificate(const cluster::Issued& issued) {
  auto item = Value::map({{"serial", issued.certificate.serial}});
  if (issued.pem.empty()) return item;
  item.slot("name") = issued.name;
  item.slot("kind") = issued.kind;
  if (!issued.role.empty()) item.slot("role") = issued.role;
  item.slot("expires") = text::format_time(issued.certificate.not_after);
  item.slot("issuer") = issued.certificate.issuer;
  return item;
}

Value describe_certificates(const cluster::IssuedList& all) {
  auto list = Value::list();
  for (const auto& each : all) list.push(describe_certificate(each));
  return list;
}

Value describe_authority(const pki::Certificate& authority) {
  return Value::map({{"subject", authority.subject},
                     {"pin", pki::pin_of(authority)},
                     {"expires", text::format_time(authority.not_after)}});
}

Value describe_rotation(const phases::RotationReport& report) {
  auto data = Value::map({{"stage", report.trust.stage_name()},
                          {"byPin", report.trust.is_by_pin},
                          {"members", Value::list()},
                          {"outsideAPIServers", report.outside},
                          {"cutOff", describe_certificates(report.cut_off)},
                          {"next", report.next}});
  if (const auto old = pki::Certificate::parse(report.trust.from)) data.slot("oldCA") = describe_authority(*old);
  if (const auto next = pki::Certificate::parse(report.trust.to)) data.slot("newCA") = describe_authority(*next);
  for (const auto& each : report.members) {
    data.slot("members").push(Value::map({{"name", each.member.name},
                                          {"id", etcd::to_string(each.member.id)},
                                          {"trust", phases::name_of(each.state)},
                                          {"hasOldKey", each.has_old_key},
                                          {"hasNewKey", each.has_new_key},
                                          {"oldKeySetAside", each.has_set_old_key_aside}}));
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
        {ProblemId::certificate_ends, Severity::guard, each.name,
         each.path + " is " + state_name(each.state) + (is_by_ca ? " with the CA " + text::quote(each.ending_ca) : ""),
         report.is_of_client && !is_by_ca
             ? "have a new one issued, with `etcdboot certs issue` on a node that has the CA key"
         : each.state == CertificateState::missing ? "put it back, or run `etcdboot apply`"
         : is_by_ca                                ? pki::advice_on_ending_ca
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

Output run_certs_issue(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::issue_certificate(call.world, {target_in(arguments), controls_in(arguments), arguments.words.at(0),
                                             arguments.last("dir"), period_in(arguments, "validity")});
  auto data = describe_certificate(report.issued);
  data.slot("expires") = text::format_time(report.ends);
  data.slot("dir") = arguments.last("dir");
  data.slot("written") = report.outcome.changed && !report.outcome.dry_run;
  data.slot("kept") = !report.outcome.changed;
  return {data, report.outcome};
}

Output run_certs_list(const Call& call) {
  auto list = Value::list();
  for (const auto& each :
       phases::list_certificates(call.world, target_in(call.arguments), controls_in(call.arguments))) {
    auto item = describe_certificate(each.issued);
    item.slot("status") = each.status;
    item.slot("inUse") = each.is_in_use;
    list.push(std::move(item));
  }
  return {Value::map({{"certificates", list}})};
}

Output run_certs_revoke(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::revoke_certificates(call.world, {target_in(arguments), controls_in(arguments), arguments.words});
  return {Value::map({{"serials", report.serials}, {"certificates", describe_certificates(report.certificates)}}),
          report.outcome};
}

Output run_rotation_start(const Call& call) {
  const auto& arguments = call.arguments;
  const pki::Pair files{arguments.last("ca-cert"), arguments.last("ca-key")};
  const auto report = phases::start_rotation(call.world, {controls_in(arguments), files, arguments.has("by-pin")});
  return {describe_rotation(report), report.outcome};
}

Output run_rotation_status(const Call& call) {
  return {
      describe_rotation(phases::rotation_status(call.world, target_in(call.arguments), controls_in(call.arguments)))};
}

Output run_rotation_finish(const Call& call) {
  const auto report = phases::finish_rotation(call.world, controls_in(call.arguments));
  return {describe_rotation(report), report.outcome};
}

Output run_rotation_abort(const Call& call) {
  const auto report = phases::abort_rotation(call.world, controls_in(call.arguments));
  return {describe_rotation(report), report.outcome};
}

}  // namespace etcdboot::cmd
