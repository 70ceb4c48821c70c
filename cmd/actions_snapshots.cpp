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

phases::SnapshotChoice choice_in(const Arguments& arguments) {
  return {.typed = arguments.words.at(0),
          .identity = arguments.last("identity"),
          .checksum = arguments.has("skip-hash-check") ? etcd::Checksum::optional : etcd::Checksum::required,
          .history = arguments.last("history"),
          .pin = pin_in(arguments)};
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
                     {"keys", snapshot.contents.keys},
                     {"clusterVersion", snapshot.contents.cluster_version},
                     {"members", members}});
}

Output restore_output(const phases::RestoreReport& report) {
  if (report.definition) return definition_output(*report.definition);
  return {fmt::format("This node is the one member of cluster {}, at revision {}.\n"
                      "Grow it again with `etcdboot invite` and `etcdboot join`.\n",
                      etcd::to_string(report.status.cluster_id), report.status.revision),
          Value::map({{"id", etcd::to_string(report.status.member_id)},
                      {"clusterId", etcd::to_string(report.status.cluster_id)},
                      {"revision", report.status.revision},
                      {"formerMembers", report.former_members}})};
}

}  // namespace

Output run_snapshot_save(const Call& call) {
  const auto& arguments = call.arguments;
  phases::SaveRequest request{config_in(arguments), target_in(arguments), controls_in(arguments), path_in(arguments)};
  if (request.place == "-" && !request.controls.dry_run) call.terminal.reserve_stdout_for_bytes("a snapshot");
  if (request.place == "-") request.stream = [&](std::string_view bytes) { call.terminal.write_bytes(bytes); };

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
  const auto [store, from_upgrades] = phases::list_snapshots(call.world, config_in(arguments), target_in(arguments),
                                                             path_in(arguments), controls_in(arguments).timeout());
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
  Strings parts;
  if (!store.snapshots.empty() || from_upgrades.empty()) parts.push_back(print_store(store, now));
  if (!from_upgrades.empty()) parts.push_back(table(rows));
  return {
      text::join(parts, "\n"),
      Value::map(
          {{"store", store.place}, {"histories", histories}, {"snapshots", snapshots}, {"upgradeSnapshots", local}})};
}

Output run_snapshot_status(const Call& call) {
  const auto& arguments = call.arguments;
  const auto snapshot =
      phases::inspect_snapshot(call.world, {config_in(arguments), controls_in(arguments), choice_in(arguments)});
  return {print_snapshot(call, snapshot), describe_snapshot(call, snapshot)};
}

Output run_snapshot_verify(const Call& call) {
  const auto& arguments = call.arguments;
  const auto report =
      phases::verify_snapshot(call.world, {config_in(arguments), controls_in(arguments), choice_in(arguments)});
  auto data = describe_snapshot(call, report.snapshot);
  data.slot("keysRead") = report.result.keys;
  data.slot("bytesRead") = report.result.bytes;
  data.slot("servedBy") = report.result.version;
  return {print_verified(call, report), data};
}

Output run_snapshot_restore(const Call& call) {
  const auto& arguments = call.arguments;
  return restore_output(phases::restore_snapshot(
      call.world, {config_in(arguments), controls_in(arguments), arguments.last("invite"), choice_in(arguments),
                   arguments.last("former-ca"), arguments.list("skip-phases")}));
}

Output run_recover(const Call& call) {
  const auto& arguments = call.arguments;
  return restore_output(phases::recover(call.world, {config_in(arguments), controls_in(arguments),
                                                     arguments.last("invite"), arguments.list("skip-phases")}));
}

}  // namespace etcdboot::cmd
