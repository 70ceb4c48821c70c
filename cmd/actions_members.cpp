// The commands that add, change and remove members.
#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "lib/pki/authorities.hpp"
#include "phases/apply/apply.hpp"
#include "phases/init/init.hpp"
#include "phases/invite/invite.hpp"
#include "phases/join/join.hpp"
#include "phases/reset/reset.hpp"
#include "phases/up/up.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

Value describe_own(const phases::JoinReport::Member& member) {
  return Value::map({{"name", member.name},
                     {"id", etcd::to_string(member.id)},
                     {"clusterId", etcd::to_string(member.cluster_id)},
                     {"peerURLs", net::to_strings(member.peer_urls)},
                     {"clientURLs", net::to_strings(member.client_urls)}});
}

Output describe_change(const phases::ApplyReport& report) {
  auto changes = Value::list();
  for (const auto& each : report.differences) {
    auto item = Value::map({{"kind", each.kind},
                            {"name", each.name},
                            {"old", each.before ? Value(*each.before) : Value()},
                            {"new", each.after ? Value(*each.after) : Value()},
                            {"source", each.origin.source}});
    if (each.origin.line > 0) item.slot("line") = each.origin.line;
    changes.push(std::move(item));
  }
  return {Value::map({{"name", report.name},
                      {"changes", changes},
                      {"restart", report.restarts},
                      {"certificatesChange", report.changes_certificates},
                      {"applied", !report.outcome.dry_run}}),
          report.outcome};
}

std::string pin_in(const Arguments& arguments) {
  const auto pin = arguments.has("ca-pin") ? pki::parse_pin(arguments.last("ca-pin")) : "";
  if (pin) return *pin;
  throw Error(Exit::invalid, "--ca-pin is malformed: it must be sha256: and 64 hex digits",
              "copy it from `etcdboot certs rotate-ca status` on the node that started the rotation");
}

}  // namespace

Output run_init(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::init(call.world, {config_in(arguments), controls_in(arguments), phases_in(arguments)});
  if (report.definition) return {*report.definition, report.outcome, true};
  if (!report.member) return {Value::map(), report.outcome};
  const auto& endpoints = report.member->endpoints;
  return {Value::map({{"name", report.member->name},
                      {"endpoints", net::to_strings(endpoints)},
                      {"inviteCommand", "etcdboot invite NAME ADDRESS --file NAME.invite"},
                      {"joinCommand", "etcdboot join --control-plane --invite NAME.invite"},
                      {"joinWithCACommand", "etcdboot join " +
                                                (endpoints.empty() ? "ENDPOINT" : endpoints.front().host_port()) +
                                                " --control-plane"}}),
          report.outcome};
}

Output run_join(const Call& call) {
  const auto& arguments = call.arguments;
  const phases::JoinSources sources{
      .endpoint = arguments.words.empty() ? "" : arguments.words.front(),
      .endpoints = target_in(arguments).endpoints,
      .typed_endpoints = arguments.all("endpoints"),
      .invite = arguments.last("invite"),
      .token = arguments.last("token"),
      .discovery_token = arguments.last("discovery-token"),
      .tls_bootstrap_token = arguments.last("tls-bootstrap-token"),
      .ca_cert_hashes = arguments.all("discovery-token-ca-cert-hash"),
      .skip_ca_verification = arguments.has("discovery-token-unsafe-skip-ca-verification"),
      .certificate_key = arguments.last("certificate-key"),
      .discovery_file = arguments.last("discovery-file")};
  const auto report = phases::join(call.world, {config_in(arguments), controls_in(arguments), phases_in(arguments),
                                                sources, arguments.has("control-plane"), arguments.has("replace")});
  if (report.definition) return {*report.definition, report.outcome, true};
  if (!report.member) return {Value::map(), report.outcome};
  return {describe_own(*report.member), report.outcome};
}

Output run_up(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::up(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite")});
  auto data = report.member ? describe_own(*report.member) : Value::map();
  data.slot("action") = report.action;
  data.slot("reason") = report.reason;
  if (report.definition) data.slot("definition") = *report.definition;
  return {std::move(data), report.outcome};
}

Output run_invite(const Call& call) {
  const auto& arguments = call.arguments;
  const auto& words = arguments.words;
  const auto report = phases::invite(call.world, {config_in(arguments),
                                                  target_in(arguments),
                                                  controls_in(arguments),
                                                  words.at(0),
                                                  {words.begin() + 1, words.end()},
                                                  arguments.last("file")});
  return {Value::map({{"file", arguments.last("file")},
                      {"name", report.name},
                      {"addresses", report.addresses},
                      {"endpoints", net::to_strings(report.endpoints)},
                      {"expires", text::format_time(report.ends)},
                      {"written", !report.outcome.dry_run}}),
          report.outcome};
}

Output run_apply(const Call& call) {
  const auto& arguments = call.arguments;
  const phases::ApplyRequest request{.config = config_in(arguments),
                                     .controls = controls_in(arguments),
                                     .invite = arguments.last("invite"),
                                     .is_local = arguments.has("local"),
                                     .must_restart = arguments.has("restart"),
                                     .ca_pin = pin_in(arguments)};
  return describe_change(phases::apply(
      call.world, request, [&](const phases::ApplyReport& report) { call.terminal.preview(describe_change(report)); }));
}

Output run_reset(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::reset(
      call.world, {config_in(arguments), target_in(arguments), controls_in(arguments),
                   phases::Clearing{arguments.has("keep-ca"), arguments.has("purge")}, arguments.has("local")});
  return {Value::map({{"setAside", report.set_aside}, {"deleted", report.deleted}}), report.outcome};
}

Output run_member_remove(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::remove_member(
      call.world, {target_in(arguments), controls_in(arguments), arguments.words.at(0), arguments.has("revoke")});
  return {Value::map({{"id", etcd::to_string(report.member.id)},
                      {"name", report.member.name},
                      {"removed", !report.outcome.dry_run},
                      {"revoked", report.revoked}}),
          report.outcome};
}

}  // namespace etcdboot::cmd
