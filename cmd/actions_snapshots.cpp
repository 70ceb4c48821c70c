// The commands that save snapshots, and bring a cluster back.

#include "cmd/actions.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/checks/latest.hpp"
#include "phases/restore/restore.hpp"
#include "phases/snapshot/snapshot.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

// An unset shell variable must not quietly stand for the backup store.
std::string place_in(const Arguments& arguments) {
  if (arguments.words.empty()) return "";
  if (!arguments.words.front().empty()) return arguments.words.front();
  throw Error(Exit::invalid, "the name of the file or folder is empty",
              "name one, or leave it out for the backup store");
}

phases::SnapshotChoice choice_in(const Arguments& arguments) {
  return {arguments.words.at(0), arguments.last("identity"), !arguments.has("skip-hash-check"),
          arguments.last("history")};
}

Value describe_snapshot(const Call& call, const phases::SnapshotView& snapshot) {
  auto members = Value::list();
  for (const auto& member : snapshot.members)
    members.push(Value::map(
        {{"id", etcd::to_string(member.id)}, {"name", member.name}, {"peerURLs", net::to_strings(member.peer_urls)}}));
  return Value::map({{"file", snapshot.origin == snapshot.path ? call.arguments.words.at(0) : snapshot.origin},
                     {"bytes", snapshot.file.size},
                     {"sha256", snapshot.file.sha256},
                     {"hasChecksum", !snapshot.file.digest.empty()},
                     {"revision", snapshot.contents.revision},
                     {"keys", snapshot.contents.keys},
                     {"clusterVersion", snapshot.contents.cluster_version},
                     {"members", members}});
}

Output describe_refounding(const phases::RestoreReport& report) {
  if (report.definition) return {*report.definition, report.outcome, true};
  return {Value::map({{"id", etcd::to_string(report.status.member_id)},
                      {"clusterId", etcd::to_string(report.status.cluster_id)},
                      {"revision", report.status.revision},
                      {"formerMembers", report.former_members}}),
          report.outcome};
}

}  // namespace

Output run_snapshot_save(const Call& call) {
  const auto& arguments = call.arguments;
  phases::SaveRequest request{config_in(arguments), target_in(arguments), controls_in(arguments), place_in(arguments)};
  if (request.place == "-" && !request.controls.dry_run) call.terminal.give_up_output();
  if (request.place == "-") request.stream = [&](std::string_view bytes) { call.terminal.write_bytes(bytes); };

  const auto report = phases::save_snapshot(call.world, request);
  if (report.outcome.dry_run) return {Value::map({{"file", report.file}}), report.outcome};
  return {Value::map({{"file", report.file},
                      {"bytes", report.saved.size},
                      {"sha256", report.saved.sha256},
                      {"endpoint", report.endpoint.str()},
                      {"encrypted", report.is_encrypted},
                      {"deleted", report.deleted}}),
          report.outcome};
}

Output run_snapshot_list(const Call& call) {
  const auto& arguments = call.arguments;
  const auto store = phases::list_snapshots(call.world, config_in(arguments), target_in(arguments), place_in(arguments),
                                            controls_in(arguments).timeout());
  auto snapshots = Value::list();
  for (const auto& each : store.snapshots) {
    snapshots.push(Value::map({{"name", each.name()},
                               {"time", text::format_time(each.time)},
                               {"ageSeconds", std::max<std::time_t>(call.world.clock.now() - each.time, 0)},
                               {"bytes", each.size},
                               {"clusterId", etcd::to_string(each.history.cluster_id)},
                               {"history", each.history.str()},
                               {"encrypted", each.is_encrypted}}));
  }
  Strings histories;
  for (const auto& each : phases::by_history(store.snapshots)) histories.push_back(each.name.str());
  return {Value::map({{"store", store.place}, {"histories", histories}, {"snapshots", snapshots}})};
}

Output run_snapshot_status(const Call& call) {
  const auto& arguments = call.arguments;
  return {describe_snapshot(call, phases::inspect_snapshot(call.world, {config_in(arguments), controls_in(arguments),
                                                                        choice_in(arguments)}))};
}

Output run_snapshot_verify(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::verify_snapshot(call.world, {config_in(arguments), controls_in(arguments), choice_in(arguments)});
  auto data = describe_snapshot(call, report.snapshot);
  data.slot("keysRead") = report.result.keys;
  data.slot("bytesRead") = report.result.bytes;
  data.slot("servedBy") = report.result.version;
  return {data};
}

Output run_snapshot_restore(const Call& call) {
  const auto& arguments = call.arguments;
  return describe_refounding(
      phases::restore_snapshot(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"),
                                            choice_in(arguments), arguments.last("former-ca")}));
}

Output run_recover(const Call& call) {
  const auto& arguments = call.arguments;
  return describe_refounding(
      phases::recover(call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite")}));
}

}  // namespace etcdboot::cmd
