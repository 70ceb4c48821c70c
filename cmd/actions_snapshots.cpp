// The commands that save snapshots, and bring a cluster back.

#include <fmt/core.h>

#include "cmd/actions.hpp"
#include "cmd/print.hpp"
#include "cmd/requests.hpp"
#include "cmd/terminal.hpp"
#include "phases/checks/latest.hpp"
#include "phases/recover/recover.hpp"
#include "phases/restore/restore.hpp"
#include "phases/snapshot/snapshot.hpp"

namespace etcdboot::cmd {
namespace {

using doc::Value;

// An unset shell variable must not quietly stand for the backup store.
std::string path_in(const Arguments& arguments) {
  if (arguments.words.empty()) return "";
  if (!arguments.words.front().empty()) return arguments.words.front();
  throw Error(Exit::invalid, "the name of the file or folder is empty",
              "name one, or leave it out for the backup store");
}

phases::InspectRequest inspect_request(const Call& call, const std::string& typed) {
  return {config_in(call.arguments), controls_in(call.arguments), choice_in(call, typed)};
}

// Empty unless the snapshot is to go to standard output.
backup::Sink stream_for(const Call& call, const std::string& place, const phases::Controls& controls) {
  if (place != "-") return {};
  if (!controls.dry_run) call.terminal.reserve_stdout_for_bytes("a snapshot");
  return [&terminal = call.terminal](std::string_view bytes) { terminal.write_bytes(bytes); };
}

std::string place_of(const phases::SaveReport& report) {
  return report.file == "-" ? "to standard output" : report.file;
}

std::string print_saved(const phases::SaveReport& report) {
  return fmt::format("Saved {} ({}) from {}; its checksum matches.\n", place_of(report),
                     text::format_size(report.saved.size), report.endpoint.str()) +
         (report.ca_pin.empty() ? "" : "It is signed under the CA " + report.ca_pin + ".\n");
}

std::string print_store(const phases::StoreView& store, std::time_t now) {
  if (store.snapshots.empty()) return store.place + " holds no snapshot.\n";
  std::vector<Strings> rows{{"NAME", "AGE", "SIZE", "HISTORY"}};
  for (const auto& history : phases::by_history(store.snapshots)) {
    for (const auto& each : history.snapshots)
      rows.push_back({each.name(), print_age(each.time, now), text::format_size(each.size), history.name.str()});
  }
  return table(rows);
}

// A local file is named as it was typed, and a fetched one by where it came from.
std::string snapshot_name(const Call& call, const phases::SnapshotView& snapshot) {
  return snapshot.origin == snapshot.path ? call.arguments.words.at(0) : snapshot.origin;
}

std::string print_snapshot(const Call& call, const phases::SnapshotView& snapshot) {
  Strings names;
  for (const auto& member : snapshot.members)
    names.push_back(member.name.empty() ? net::comma_list(member.peer_urls) : member.name);
  return table({{"file", snapshot_name(call, snapshot)},
                {"size", text::format_size(snapshot.file.size)},
                {"sha256", snapshot.file.sha256},
                {"checksum", snapshot.file.digest.empty() ? "none" : "matches"},
                {"revision", std::to_string(snapshot.contents.revision)},
                {"time", snapshot.time == 0 ? "" : text::format_time(snapshot.time)},
                {"keys", std::to_string(snapshot.contents.keys)},
                {"etcd", snapshot.contents.cluster_version},
                {"members", text::join(names, ", ")}});
}

std::string print_verified(const Call& call, const phases::VerifyReport& report) {
  return print_snapshot(call, report.snapshot) +
         fmt::format("\nIt restores: etcd {} has served all of its keys, {} in all.\n", report.result.version,
                     text::format_size(report.result.bytes));
}

Value describe_snapshot(const Call& call, const phases::SnapshotView& snapshot) {
  auto members = Value::list();
  for (const auto& member : snapshot.members)
    members.push(Value::map(
        {{"id", etcd::to_string(member.id)}, {"name", member.name}, {"peerURLs", net::to_strings(member.peer_urls)}}));
  return Value::map({{"file", snapshot_name(call, snapshot)},
                     {"bytes", snapshot.file.size},
                     {"sha256", snapshot.file.sha256},
                     {"hasChecksum", !snapshot.file.digest.empty()},
                     {"revision", snapshot.contents.revision},
                     {"time", time_data(snapshot.time)},
                     {"keys", snapshot.contents.keys},
                     {"clusterVersion", snapshot.contents.cluster_version},
                     {"members", members}});
}

Value moment_data(const backup::Moment& moment) {
  return Value::map({{"revision", moment.revision}, {"time", time_data(moment.time)}});
}

std::string print_spans(const std::vector<backup::Span>& spans) {
  std::vector<Strings> rows{{"RESTORABLE FROM", "REVISION", "TO", "REVISION", "HISTORY"}};
  for (const auto& [history, from, to] : spans) {
    rows.push_back({text::format_time(from.time), std::to_string(from.revision), text::format_time(to.time),
                    std::to_string(to.revision), history.str()});
  }
  return table(rows);
}

Output restore_output(const phases::RestoreReport& report) {
  if (report.definition) return definition_output(*report.definition);
  Output output{fmt::format("This node is the one member of cluster {}, at revision {}.\n"
                            "Grow it again with `etcdboot invite` and `etcdboot join`.\n",
                            etcd::to_string(report.status.cluster_id), report.status.revision),
                Value::map({{"id", etcd::to_string(report.status.member_id)},
                            {"clusterId", etcd::to_string(report.status.cluster_id)},
                            {"revision", report.status.revision},
                            {"formerMembers", report.former_members}})};
  if (report.from.revision == 0) return output;
  output.text = "Restored " + report.from.str() + ".\n" + output.text.value_or("");
  output.data.slot("restored") = moment_data(report.from);
  return output;
}

}  // namespace

Output run_snapshot_save(const Call& call) {
  const auto& arguments = call.arguments;
  phases::SaveRequest request{config_in(arguments), any_etcd_in(call), controls_in(arguments), path_in(arguments)};
  request.stream = stream_for(call, request.place, request.controls);

  const auto report = phases::save_snapshot(call.world, request);
  if (call.world.ledger.dry_run) return {"Would save " + place_of(report) + "\n", Value::map({{"file", report.file}})};
  return {print_saved(report), Value::map({{"file", report.file},
                                           {"bytes", report.saved.size},
                                           {"sha256", report.saved.sha256},
                                           {"endpoint", report.endpoint.str()},
                                           {"encrypted", report.is_encrypted},
                                           {"caPin", report.ca_pin},
                                           {"deleted", report.deleted}})};
}

Output run_snapshot_list(const Call& call) {
  const auto& arguments = call.arguments;
  const auto [store, spans, from_upgrades] = phases::list_snapshots(
      call.world, config_in(arguments), target_in(call), path_in(arguments), controls_in(arguments).timeout());
  const auto now = call.world.clock.now();
  auto snapshots = Value::list();
  for (const auto& each : store.snapshots) {
    snapshots.push(Value::map({{"name", each.name()},
                               {"time", text::format_time(each.time)},
                               {"ageSeconds", age_in_seconds(each.time, now)},
                               {"bytes", each.size},
                               {"clusterId", etcd::to_string(each.history.cluster_id)},
                               {"history", each.history.str()},
                               {"encrypted", each.is_encrypted}}));
  }
  Strings histories;
  for (const auto& each : phases::by_history(store.snapshots)) histories.push_back(each.name.str());
  auto local = Value::list();
  std::vector<Strings> rows{{"SAVED BEFORE AN UPGRADE", "AGE", "SIZE"}};
  for (const auto& each : from_upgrades) {
    local.push(Value::map({{"file", each.path},
                           {"time", text::format_time(each.time)},
                           {"ageSeconds", age_in_seconds(each.time, now)},
                           {"bytes", each.size}}));
    rows.push_back({each.path, print_age(each.time, now), text::format_size(each.size)});
  }
  auto restorable = Value::list();
  for (const auto& each : spans)
    restorable.push(
        Value::map({{"history", each.history.str()}, {"from", moment_data(each.from)}, {"to", moment_data(each.to)}}));
  Strings parts;
  if (!store.snapshots.empty() || from_upgrades.empty()) parts.push_back(print_store(store, now));
  if (!spans.empty()) parts.push_back(print_spans(spans));
  if (!from_upgrades.empty()) parts.push_back(table(rows));
  return {text::join(parts, "\n"), Value::map({{"store", store.place},
                                               {"histories", histories},
                                               {"snapshots", snapshots},
                                               {"spans", restorable},
                                               {"upgradeSnapshots", local}})};
}

Output run_snapshot_status(const Call& call) {
  const auto snapshot = phases::inspect_snapshot(call.world, inspect_request(call, call.arguments.words.at(0)));
  return {print_snapshot(call, snapshot), describe_snapshot(call, snapshot)};
}

Output run_snapshot_verify(const Call& call) {
  const auto report = phases::verify_snapshot(call.world, inspect_request(call, call.arguments.words.at(0)));
  auto data = describe_snapshot(call, report.snapshot);
  data.slot("keysRead") = report.result.keys;
  data.slot("bytesRead") = report.result.bytes;
  data.slot("servedBy") = report.result.version;
  return {print_verified(call, report), data};
}

Output run_snapshot_export(const Call& call) {
  const auto& file = call.arguments.words.at(0);
  if (file.empty()) throw Error(Exit::invalid, "the name of the file is empty", "name one");
  const auto request =
      inspect_request(call, call.arguments.has("snapshot") ? call.arguments.last("snapshot") : "latest");
  const auto snapshot = phases::export_snapshot(call.world, request, file, stream_for(call, file, request.controls));
  auto data = describe_snapshot(call, snapshot);
  data.slot("file") = file;
  data.slot("source") = snapshot.origin;
  return {fmt::format("{} {}, to {} ({}).\n", call.world.ledger.dry_run ? "Would export" : "Exported",
                      snapshot.moment().str(), file == "-" ? "standard output" : text::printable(file),
                      text::format_size(snapshot.file.size)),
          data};
}

Output run_snapshot_restore(const Call& call) {
  const auto& arguments = call.arguments;
  return restore_output(phases::restore_snapshot(
      call.world,
      {config_in(arguments), controls_in(arguments), arguments.last("invite"), choice_in(call, arguments.words.at(0)),
       arguments.last("former-ca"), arguments.list("skip-phases")}));
}

Output run_recover(const Call& call) {
  const auto& arguments = call.arguments;
  return restore_output(phases::recover(call.world, {config_in(arguments), controls_in(arguments),
                                                     arguments.last("invite"), arguments.list("skip-phases")}));
}

}  // namespace etcdboot::cmd
