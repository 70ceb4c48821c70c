#include "lib/node/upkeep.hpp"

#include "lib/node/own_file.hpp"

namespace etcdboot::node {
namespace {

using doc::Value;

std::time_t time_in(const Value& json) { return static_cast<std::time_t>(json.number()); }

Value mark_json(const DatabaseNote::Mark& mark) {
  return Value::map({{"time", mark.time}, {"revision", mark.revision}});
}

DatabaseNote::Mark mark_in(const Value& json) { return {time_in(json["time"]), json["revision"].number()}; }

Value database_json(const DatabaseNote& note) {
  auto marks = Value::list();
  for (const auto& mark : note.marks) marks.push(mark_json(mark));
  return Value::map({{"marks", marks},
                     {"inUse", note.in_use},
                     {"compacted", note.compacted},
                     {"defragmented", mark_json(note.defragmented)},
                     {"lacksRoom", note.lacks_room}});
}

DatabaseNote database_in(const Value& json) {
  DatabaseNote note{
      {}, json["inUse"].number(), json["compacted"].number(), mark_in(json["defragmented"]), json["lacksRoom"].truth()};
  for (const auto& mark : json["marks"].items()) note.marks.push_back(mark_in(mark));
  return note;
}

doc::Value upkeep_json(const etcd::Identity& member, const Upkeep& upkeep) {
  const auto& failure = upkeep.last_failure;
  auto json = doc::Value::map(
      {{"clusterId", etcd::to_string(member.cluster_id)},
       {"memberId", etcd::to_string(member.member_id)},
       {"newestUpload", upkeep.newest_upload},
       {"attempt", upkeep.attempt.to_json()},
       {"backup", upkeep.backup.to_json()},
       {"backupPeriod", upkeep.backup_period},
       {"lastFailure", doc::Value::map({{"task", failure.task}, {"id", failure.id}, {"time", failure.time}})}});
  if (upkeep.recorded != 0) json.slot("recorded") = upkeep.recorded;
  if (!upkeep.saved_for.empty()) json.slot("savedFor") = upkeep.saved_for;
  if (upkeep.saved_revision != 0) json.slot("savedRevision") = upkeep.saved_revision;
  if (upkeep.behind_since != 0) json.slot("behindSince") = upkeep.behind_since;
  if (auto database = database_json(upkeep.database); database != database_json({}))
    json.slot("database") = std::move(database);
  for (const auto& [step, each] : upkeep.failing) {
    json.slot("failing").slot(step) = Value::map({{"task", each.task},
                                                  {"id", each.id},
                                                  {"message", each.what},
                                                  {"fix", each.fix},
                                                  {"time", each.time},
                                                  {"tries", each.tries}});
  }
  return json;
}

}  // namespace

Upkeep load_upkeep(const host::Files& files, const etcd::Identity& member) {
  try {
    const auto json = read_own_file(files, upkeep_file).value_or(doc::Value());
    if (id_in(json["clusterId"]) != member.cluster_id || id_in(json["memberId"]) != member.member_id) return {};
    const auto& failure = json["lastFailure"];
    Upkeep upkeep{json["newestUpload"].number(), cluster::Attempt::from_json(json["attempt"]),
                  cluster::BackupNote::from_json(json["backup"]), json["backupPeriod"].number()};
    upkeep.last_failure = {failure["task"].str(), failure["id"].str(), time_in(failure["time"])};
    upkeep.recorded = json["recorded"].number();
    upkeep.saved_for = json["savedFor"].str();
    upkeep.saved_revision = json["savedRevision"].number();
    upkeep.behind_since = time_in(json["behindSince"]);
    upkeep.database = database_in(json["database"]);
    for (const auto& entry : json["failing"].entries()) {
      const auto& each = entry.value;
      upkeep.failing[entry.key] = {each["task"].str(), each["id"].str(),      each["message"].str(),
                                   each["fix"].str(),  time_in(each["time"]), each["tries"].number()};
    }
    return upkeep;
  } catch (const DamagedFile&) {
    return {};
  }
}

void save_upkeep(const host::Files& files, const etcd::Identity& member, const Upkeep& upkeep) {
  auto json = upkeep_json(member, upkeep);
  if (json != upkeep_json(member, load_upkeep(files, member))) write_own_file(files, upkeep_file, std::move(json));
}

void clear_upkeep(const host::Files& files) { files.remove(upkeep_file); }

}  // namespace etcdboot::node
