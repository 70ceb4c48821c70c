#include "phases/backup/snapshot.hpp"

#include "lib/cluster/stored_config.hpp"
#include "phases/commands.hpp"
#include "phases/common/local.hpp"

namespace etcdboot::phases {

etcd::SnapshotFile download_snapshot(const Run& run, etcd::Client& client, const std::string& path) {
  return etcd::save_snapshot(client, path, run.timeout,
                             [&](std::uint64_t done, std::uint64_t total) { run.console().progress(done, total); });
}

Inspected inspect_snapshot(const Run& run) {
  const auto path = host::absolute(run.input_path(run.options.words.at(0)));
  Inspected inspected{path, etcd::verify_snapshot(path, !run.options.skip_hash_check), {}, {}};
  try {
    inspected.contents = etcd::read_contents(path, cluster::config_key);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    throw Error(path + " is corrupt: " + error.what(), "use another snapshot");
  }
  inspected.members = etcd::read_stored_members(path);
  return inspected;
}

Report save_snapshot(Run& run) {
  const auto& typed = run.options.words.at(0);
  const auto path = run.output_path(typed);
  const auto local = inspect_node(run);
  auto client = client_for(run, local);
  catch_signals();
  try {
    // The member that serves this read holds every write acknowledged so far, and the snapshot comes from it.
    client.get("health");
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_leader && failure.cause() != etcd::Cause::unknown_outcome) throw;
    run.warn("there is no quorum, so the snapshot may lack the latest writes");
  }
  const auto saved = download_snapshot(run, client, path);
  return {doc::Value::map({{"file", typed},
                           {"bytes", saved.size},
                           {"sha256", saved.digest},
                           {"endpoint", client.endpoints().front().str()}})};
}

Report snapshot_status(Run& run) {
  const auto inspected = inspect_snapshot(run);
  auto members = doc::Value::list();
  for (const auto& member : inspected.members) {
    members.push(doc::Value::map(
        {{"id", etcd::to_string(member.id)}, {"name", member.name}, {"peerURLs", net::to_strings(member.peer_urls)}}));
  }
  return {doc::Value::map({{"file", run.options.words.at(0)},
                           {"bytes", inspected.file.size},
                           {"sha256", inspected.file.digest},
                           {"revision", inspected.contents.revision},
                           {"keys", inspected.contents.keys},
                           {"clusterVersion", inspected.contents.cluster_version},
                           {"members", members}})};
}

}  // namespace etcdboot::phases
