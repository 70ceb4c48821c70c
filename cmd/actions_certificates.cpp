// The commands for certificates.
#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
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
  return Strings{"ok", "expiring", "expired", "missing", "notYetValid"}.at(static_cast<std::size_t>(state));
}

Value describe_expiry(const phases::ExpiryReport& report) {
  auto data = Value::map({{"certificates", Value::list()}, {"caKeyPresent", report.has_ca_key}});
  for (const auto& each : report.certificates) {
    auto item = Value::map({{"name", each.name}, {"path", each.path}, {"status", state_name(each.state)}});
    if (each.state != CertificateState::missing) {
      item.slot("expires") = text::format_time(each.expires);
      item.slot("secondsLeft") = each.seconds_left;
      if (!each.expiring_ca.empty()) item.slot("endingCA") = each.expiring_ca;
    }
    data.slot("certificates").push(std::move(item));
  }
  return data;
}

std::string time_left(const phases::ExpiryReport::Certificate& certificate) {
  if (certificate.state != CertificateState::ok && certificate.state != CertificateState::expiring) return "";
  const auto hours = certificate.seconds_left / 3600;
  return hours < 48 ? fmt::format("{}h", hours) : fmt::format("{}d", hours / 24);
}

std::string print_expiry(const phases::ExpiryReport& report) {
  std::vector<Strings> rows{{"CERTIFICATE", "EXPIRES", "LEFT", "STATUS"}};
  for (const auto& each : report.certificates) {
    rows.push_back({each.name, each.state == CertificateState::missing ? "" : text::format_time(each.expires),
                    time_left(each), state_name(each.state)});
  }
  return table(rows);
}

std::string print_issued(const phases::IssueReport& report, const std::string& directory,
                         const phases::Ledger& ledger) {
  if (!ledger.steps.empty() && ledger.dry_run) return "";
  return fmt::format("{} {} the certificate of {}, with the serial {}; it expires on {}.\n", directory,
                     ledger.steps.empty() ? "already holds" : "now holds", report.issued.name,
                     report.issued.certificate.serial, text::format_time(report.expires));
}

std::string print_certificates(const std::vector<phases::Listed>& certificates) {
  if (certificates.empty()) return "No certificate is on record.\n";
  std::vector<Strings> rows{{"NAME", "KIND", "ROLE", "SERIAL", "EXPIRES", "STATUS"}};
  for (const auto& each : certificates) {
    const auto& issued = each.issued;
    rows.push_back({issued.name, issued.kind, issued.role, issued.certificate.serial,
                    issued.pem.empty() ? "" : text::format_time(issued.certificate.not_after),
                    each.status + (each.is_in_use ? ", in use" : "") +
                        (each.accepted_by.empty() ? "" : ", still accepted by " + text::join(each.accepted_by, ", "))});
  }
  return table(rows);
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

// A rotation removes the old CA when it finishes, and the new one when it is aborted.
enum class RemovedCa { old_ca, new_ca };

std::string print_authority(const std::string& pem) {
  const auto authority = pki::Certificate::parse(pem);
  return authority ? authority->subject + " " + pki::pin_of(*authority) : "";
}

std::string print_rotation_members(const phases::RotationReport& report) {
  std::vector<Strings> rows{{"NAME", "TRUST", "CA KEYS"}};
  for (const auto& each : report.members) {
    Strings keys;
    if (each.has_new_key) keys.emplace_back("new");
    if (each.has_old_key) keys.emplace_back("old");
    if (each.has_set_old_key_aside) keys.emplace_back("old, set aside");
    rows.push_back({each.member.name, phases::name_of(each.state), text::join(keys, "; ")});
  }
  return table(rows);
}

std::string print_rotation_notes(const phases::RotationReport& report, RemovedCa removed) {
  std::string notes;
  Strings holders;
  for (const auto& each : report.cut_off)
    add_once(holders, (each.kind == "invite" ? "an invite for " : "") + each.name);
  if (!holders.empty())
    notes += fmt::format("These certificates stop working when the {} CA is removed: {}\n",
                         removed == RemovedCa::old_ca ? "old" : "new", text::join(holders, ", "));
  if (!report.outside.empty()) {
    notes +=
        "Give the new CA to these API servers on other hosts, and restart them: " + text::join(report.outside, ", ") +
        "\n";
  }
  if (!report.next.empty()) notes += "Next: " + report.next + "\n";
  return notes;
}

std::string print_rotation(const phases::RotationReport& report, RemovedCa removed) {
  const auto& trust = report.trust;
  if (trust.stage == cluster::Trust::Stage::none) return "No rotation of the CA has been started.\n";
  const auto facts = table({{"stage", std::string(trust.stage_name()) + (trust.is_by_pin ? ", by pin" : "")},
                            {"old CA", print_authority(trust.from)},
                            {"new CA", print_authority(trust.to)}});
  const auto notes = print_rotation_notes(report, removed);
  return facts + "\n" + print_rotation_members(report) + (notes.empty() ? "" : "\n" + notes);
}

}  // namespace

Output run_certs_check(const Call& call) {
  const auto report = phases::check_expiration(call.world, config_in(call.arguments),
                                               period_in(call.arguments, "warn-within").value_or(0s));
  Findings problems;
  for (const auto& each : report.certificates) {
    if (each.state == CertificateState::ok) continue;
    if (each.state == CertificateState::not_yet_valid) {
      problems.push_back({ProblemId::clock, Severity::guard, each.name, each.path + " is not valid yet",
                          "set this host's clock right; if it is right, renew the certificate"});
      continue;
    }
    const bool is_by_ca = !each.expiring_ca.empty();
    problems.push_back({ProblemId::certificate_ends, Severity::guard, each.name,
                        each.path + " is " + state_name(each.state) +
                            (is_by_ca ? " with the CA " + text::quote(each.expiring_ca) : ""),
                        report.is_of_client && !is_by_ca
                            ? "have a new one issued, with `etcdboot certs issue` on a node that has the CA key"
                        : each.state == CertificateState::missing ? "put it back, or run `etcdboot apply`"
                        : is_by_ca                                ? pki::advice_on_expiring_ca
                                                                  : "run `etcdboot certs renew`"});
  }
  return failing_on(problems, {print_expiry(report), describe_expiry(report)});
}

Output run_certs_renew(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::renew_certificates(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"),
                                              arguments.words, period_in(arguments, "within")});
  auto data = describe_expiry(report.after);
  data.slot("due") = report.was_any_due;
  return {report.was_any_due ? print_expiry(report.after) : "No certificate is due.\n", data};
}

Output run_certs_issue(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::issue_certificate(
      call.world, {target_in(call), controls_in(arguments), arguments.words.at(0), arguments.last("dir"),
                   period_in(arguments, "validity"),
                   arguments.has("no-common-name") ? pki::NameAs::organization : pki::NameAs::common_name});
  auto data = describe_certificate(report.issued);
  data.slot("expires") = text::format_time(report.expires);
  data.slot("dir") = arguments.last("dir");
  return {print_issued(report, arguments.last("dir"), call.world.ledger), data};
}

Output run_certs_list(const Call& call) {
  const auto certificates = phases::list_certificates(call.world, target_in(call), controls_in(call.arguments));
  auto list = Value::list();
  for (const auto& each : certificates) {
    auto item = describe_certificate(each.issued);
    item.slot("status") = each.status;
    item.slot("inUse") = each.is_in_use;
    if (each.status == "revoked") item.slot("stillAcceptedBy") = each.accepted_by;
    list.push(std::move(item));
  }
  return {print_certificates(certificates), Value::map({{"certificates", list}})};
}

Output run_certs_revoke(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::revoke_certificates(call.world, {target_in(call), controls_in(arguments), arguments.words});
  return {"", Value::map({{"serials", report.serials}, {"certificates", describe_certificates(report.certificates)}})};
}

Output run_rotation_start(const Call& call) {
  const auto& arguments = call.arguments;
  const pki::Pair files{arguments.last("ca-cert"), arguments.last("ca-key")};
  const auto report = phases::start_rotation(
      call.world, {.controls = controls_in(arguments), .files = files, .is_by_pin = arguments.has("by-pin")});
  return {print_rotation(report, RemovedCa::old_ca), describe_rotation(report)};
}

Output run_rotation_status(const Call& call) {
  const auto report = phases::rotation_status(call.world, target_in(call), controls_in(call.arguments));
  return {print_rotation(report, RemovedCa::old_ca), describe_rotation(report)};
}

Output run_rotation_finish(const Call& call) {
  const auto report = phases::finish_rotation(call.world, controls_in(call.arguments));
  return {print_rotation(report, RemovedCa::old_ca), describe_rotation(report)};
}

Output run_rotation_abort(const Call& call) {
  const auto report = phases::abort_rotation(call.world, controls_in(call.arguments));
  return {print_rotation(report, RemovedCa::new_ca), describe_rotation(report)};
}

}  // namespace etcdboot::cmd
