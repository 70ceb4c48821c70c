// The commands that add, change and remove members.
#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/adopt/adopt.hpp"
#include "phases/apply/apply.hpp"
#include "phases/init/init.hpp"
#include "phases/invite/invite.hpp"
#include "phases/join/join.hpp"
#include "phases/member/remove.hpp"
#include "phases/member/stop.hpp"
#include "phases/reset/reset.hpp"
#include "phases/up/up.hpp"
#include "phases/views/invite.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

Value describe_own_member(const phases::JoinReport::Member& member) {
  return Value::map({{"name", member.name},
                     {"id", etcd::to_string(member.id)},
                     {"clusterId", etcd::to_string(member.cluster_id)},
                     {"peerURLs", net::to_strings(member.peer_urls)},
                     {"clientURLs", net::to_strings(member.client_urls)}});
}

std::string print_own_member(const phases::JoinReport::Member& member) {
  return fmt::format("{} is member {} of cluster {}, and serves at {}\n", member.name, etcd::to_string(member.id),
                     etcd::to_string(member.cluster_id), net::comma_list(member.client_urls));
}

std::string print_up(const phases::UpReport& report) {
  if (report.member) return report.action + ": " + print_own_member(*report.member);
  return report.definition ? print_definition(*report.definition) : "";
}

Output init_output(const phases::InitReport::Address& member) {
  const std::string invite = "etcdboot invite NAME ADDRESS --file NAME.invite";
  const std::string join = "etcdboot join --invite NAME.invite";
  const auto join_with_ca = ShellCommand("etcdboot join")
                                .with(member.endpoints.empty() ? "ENDPOINT" : member.endpoints.front().host_port())
                                .str();
  const auto connect = ShellCommand::eval("etcdboot env").str();
  const auto backups = member.backup_store.empty()
                           ? "No backups are kept yet. To turn them on, put this into backup.yaml, with a folder or "
                             "s3://BUCKET/PREFIX:\n\n"
                             "  kind: ClusterConfiguration\n  etcd: {local: {backup: {to: /var/backups/etcd}}}\n\n"
                             "Then run:\n\n  etcdboot config upload --config backup.yaml\n"
                           : "The timer keeps backups in " + text::printable(member.backup_store) + ".\n";
  return {fmt::format("To add a member, invite it here:\n\n  {}\n\n"
                      "Then copy the file to that node, and run there:\n\n  {}\n\n"
                      "A node that has the CA and its key needs no invite:\n\n  {}\n\n"
                      "To connect with etcdctl:\n\n  {}\n  etcdctl member list\n\n{}",
                      invite, join, join_with_ca, connect, backups),
          Value::map({{"name", member.name},
                      {"endpoints", net::to_strings(member.endpoints)},
                      {"inviteCommand", invite},
                      {"joinCommand", join},
                      {"joinWithCACommand", join_with_ca},
                      {"connectCommand", connect}})};
}

std::string print_invite(const phases::InviteReport& report, const std::string& file) {
  if (file == "-") return "";
  return fmt::format("Copy {} to {}, and run there:\n\n  {}\n", file, report.name,
                     ShellCommand("etcdboot join --invite").with(file).str());
}

std::optional<Duration> invite_life_in(const Arguments& arguments) {
  const auto life = period_in(arguments, "ttl");
  if (life && arguments.has("offline"))
    throw Error(Exit::invalid, ProblemId::usage,
                "an --offline invite holds the node's own keys, so no --ttl can end it", "leave one of the two out");
  if (life && (*life < 1s || *life > 24h * 365))
    throw Error(Exit::invalid, "--ttl " + text::quote(arguments.last("ttl")) + " is not between a second and a year",
                "write it as 30m or 2d");
  return arguments.has("offline") ? std::nullopt : std::optional(life.value_or(2h));
}

std::string print_difference(const phases::Difference& difference) {
  const auto& kind = difference.kind;
  const auto name = (kind == "flag" ? "--" : "") + difference.name + (kind == "flag" || kind == "variable" ? "=" : " ");
  const auto origin = difference.origin.source.empty() ? "" : "  (" + difference.origin.str() + ")";
  std::string lines;
  if (kind == "pod" || kind == "unit") lines += fmt::format("~ the {}'s {}\n", kind, difference.name);
  if (difference.before) lines += fmt::format("- {}{}\n", name, *difference.before);
  if (difference.after) lines += fmt::format("+ {}{}{}\n", name, *difference.after, origin);
  return lines;
}

std::string print_changes(const phases::ApplyReport& report) {
  std::string lines;
  for (const auto& each : report.differences) lines += print_difference(each);
  if (!lines.empty() || report.restarts) return lines;
  return report.changes_certificates ? "Only certificates change.\n" : "No change.\n";
}

Value describe_differences(const std::vector<phases::Difference>& differences) {
  auto changes = Value::list();
  for (const auto& each : differences) {
    auto item = Value::map({{"kind", each.kind},
                            {"name", each.name},
                            {"old", each.before ? Value(*each.before) : Value()},
                            {"new", each.after ? Value(*each.after) : Value()},
                            {"source", each.origin.source}});
    if (each.origin.line > 0) item.slot("line") = each.origin.line;
    changes.push(std::move(item));
  }
  return changes;
}

Output adopt_output(const phases::AdoptReport& report) {
  std::string lines;
  for (auto each : report.differences) {
    each.origin = {};
    lines += print_difference(each);
  }
  return {lines, Value::map({{"name", report.name},
                             {"id", etcd::to_string(report.identity.member_id)},
                             {"clusterId", etcd::to_string(report.identity.cluster_id)},
                             {"unit", report.service},
                             {"changes", describe_differences(report.differences)},
                             {"hazards", report.hazards}})};
}

Output apply_output(const phases::ApplyReport& report) {
  return {print_changes(report), Value::map({{"name", report.name},
                                             {"changes", describe_differences(report.differences)},
                                             {"restart", report.restarts},
                                             {"certificatesChange", report.changes_certificates}})};
}

}  // namespace

Output run_init(const Call& call) {
  const auto& arguments = call.arguments;
  auto report = phases::init(call.world, {config_in(arguments), controls_in(arguments), phases_in(arguments)});
  if (report.definition) return definition_output(std::move(*report.definition));
  if (!report.member) return {};
  return init_output(*report.member);
}

Output run_join(const Call& call) {
  const auto& arguments = call.arguments;
  const phases::JoinSources sources{
      .endpoint = arguments.words.empty() ? "" : arguments.words.front(),
      .endpoints = endpoints_in(arguments),
      .typed_endpoints = arguments.all("endpoints"),
      .invite = arguments.last("invite"),
      .token = arguments.last("token"),
      .discovery_token = arguments.last("discovery-token"),
      .tls_bootstrap_token = arguments.last("tls-bootstrap-token"),
      .ca_cert_hashes = arguments.all("discovery-token-ca-cert-hash"),
      .skip_ca_verification = arguments.has("discovery-token-unsafe-skip-ca-verification"),
      .certificate_key = arguments.last("certificate-key"),
      .discovery_file = arguments.last("discovery-file")};
  auto report = phases::join(call.world, {.config = config_in(arguments),
                                          .controls = controls_in(arguments),
                                          .phases = phases_in(arguments),
                                          .cluster = sources,
                                          .is_control_plane = arguments.has("control-plane"),
                                          .replaces = arguments.has("replace")});
  if (report.definition) return definition_output(std::move(*report.definition));
  if (!report.member) return {};
  return {print_own_member(*report.member), describe_own_member(*report.member)};
}

Output run_up(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::up(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"),
                                              arguments.list("skip-phases")});
  auto data = report.member ? describe_own_member(*report.member) : Value::map();
  data.slot("action") = report.action;
  data.slot("reason") = report.reason;
  if (report.definition) data.slot("definition") = *report.definition;
  return {print_up(report), std::move(data)};
}

Output run_invite(const Call& call) {
  const auto& arguments = call.arguments;
  const auto& words = arguments.words;
  phases::InviteRequest request{config_in(arguments),
                                target_in(call),
                                controls_in(arguments),
                                words.at(0),
                                {words.begin() + 1, words.end()},
                                arguments.last("file"),
                                invite_life_in(arguments)};
  if (request.file == "-") {
    if (!request.controls.dry_run) call.terminal.reserve_stdout_for_bytes("an invite");
    request.stream = [&](std::string_view bytes) { call.terminal.write_bytes(bytes); };
  }
  const auto report = phases::invite(call.world, request);
  return {call.world.ledger.dry_run ? "Would write " + arguments.last("file") + "\n"
                                    : print_invite(report, arguments.last("file")),
          Value::map({{"file", arguments.last("file")},
                      {"name", report.name},
                      {"addresses", report.addresses},
                      {"endpoints", net::to_strings(report.endpoints)},
                      {"expires", text::format_time(report.expires)}})};
}

Output run_apply(const Call& call) {
  const auto& arguments = call.arguments;
  const phases::ApplyRequest request{.config = config_in(arguments),
                                     .controls = controls_in(arguments),
                                     .invite = phases::take_invite(call.world, arguments.last("invite")),
                                     .is_local = arguments.has("local"),
                                     .must_restart = arguments.has("restart"),
                                     .ca_pin = pin_in(arguments)};
  return apply_output(phases::apply(
      call.world, request, [&](const phases::ApplyReport& report) { call.terminal.preview(apply_output(report)); }));
}

Output run_adopt(const Call& call) {
  const auto& arguments = call.arguments;
  const auto show = [&](const phases::AdoptReport& report) { call.terminal.preview(adopt_output(report)); };
  if (arguments.has("undo")) {
    for (const std::string flag : {"etcd-arg", "invite", "ca-cert", "ca-key", "cert-dir", "skip-phases"}) {
      if (arguments.has(flag))
        throw Error(Exit::invalid, ProblemId::usage, "--undo gives the member back as it was, and takes no --" + flag,
                    "leave it out");
    }
    return adopt_output(phases::give_back(call.world, controls_in(arguments), show));
  }
  const auto report = phases::adopt(call.world,
                                    {.config = config_in(arguments),
                                     .controls = controls_in(arguments),
                                     .target = target_in(call, phases::Fallback::none),
                                     .service = arguments.last("unit"),
                                     .invite = arguments.last("invite"),
                                     .ca_certificate = arguments.last("ca-cert"),
                                     .ca_key = arguments.last("ca-key"),
                                     .skipped_phases = arguments.list("skip-phases")},
                                    show);
  for (const auto& hazard : report.hazards) call.terminal.note(hazard);
  return adopt_output(report);
}

Output run_member_stop(const Call& call) {
  return {"", Value::map({{"name", phases::stop_member(call.world, controls_in(call.arguments))}})};
}

Output run_member_start(const Call& call) {
  return {"", Value::map({{"name", phases::start_member(call.world, controls_in(call.arguments))}})};
}

Output run_reset(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::reset(
      call.world, {.config = config_in(arguments),
                   .target = target_in(call, phases::Fallback::none),
                   .controls = controls_in(arguments),
                   .clearing = phases::Clearing{.keeps_ca = arguments.has("keep-ca"), .purges = arguments.has("purge")},
                   .is_local = arguments.has("local")});
  return {"", Value::map({{"setAside", report.set_aside}, {"deleted", report.deleted}, {"left", report.left}})};
}

Output run_member_remove(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report = phases::remove_member(call.world, {.target = target_in(call),
                                                         .controls = controls_in(arguments),
                                                         .name_or_id = arguments.words.at(0),
                                                         .revokes = arguments.has("revoke")});
  return {"",
          Value::map(
              {{"id", etcd::to_string(report.member.id)}, {"name", report.member.name}, {"revoked", report.revoked}})};
}

}  // namespace etcdboot::cmd
