#include "lib/node/upkeep.hpp"

#include "lib/node/own_file.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::node {
namespace {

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
  return json;
}

}  // namespace

std::unique_ptr<host::FileLock> try_lock_upkeep(const host::Files& files) {
  if (!files.is_folder(state_dir)) files.make_folder(state_dir, 0700);
  return files.try_lock(path::join(state_dir, "upkeep.lock"));
}

Upkeep load_upkeep(const host::Files& files, const etcd::Identity& member) {
  try {
    const auto json = read_own_file(files, upkeep_file).value_or(doc::Value());
    if (id_in(json["clusterId"]) != member.cluster_id || id_in(json["memberId"]) != member.member_id) return {};
    const auto& failure = json["lastFailure"];
    Upkeep upkeep{json["newestUpload"].number(), cluster::Attempt::from_json(json["attempt"]),
                  cluster::BackupNote::from_json(json["backup"]), json["backupPeriod"].number()};
    upkeep.last_failure = {failure["task"].str(), failure["id"].str(),
                           static_cast<std::time_t>(failure["time"].number())};
    upkeep.recorded = json["recorded"].number();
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
