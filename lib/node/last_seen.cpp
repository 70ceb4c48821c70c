#include "lib/node/last_seen.hpp"

#include "lib/node/own_file.hpp"

namespace etcdboot::node {
namespace {

doc::Value last_seen_json(const LastSeen& seen, std::time_t time) {
  return doc::Value::map({{"history", seen.history.to_json()},
                          {"time", time},
                          {"peerURLs", net::to_strings(seen.peer_urls)},
                          {"otherPeerURLs", net::to_strings(seen.others)},
                          {"backup", seen.backup},
                          {"uploadOrder", seen.upload_order}});
}

}  // namespace

LastSeen load_last_seen(const host::Files& files, etcd::Id cluster_id) {
  try {
    const auto json = read_own_file(files, last_seen_file).value_or(doc::Value());
    auto history = cluster::History::from_json(json["history"]);
    if (cluster_id != 0 && history.name.cluster_id != cluster_id) return {};
    return {std::move(history),           static_cast<std::time_t>(json["time"].number()),
            urls_in(json["peerURLs"]),    json["backup"].str(),
            json["uploadOrder"].number(), urls_in(json["otherPeerURLs"])};
  } catch (const DamagedFile&) {
    return {};
  }
}

void save_last_seen(const host::Files& files, const LastSeen& seen, Duration slack) {
  const auto saved = load_last_seen(files, 0);
  const bool is_recent = saved.time <= seen.time && seen.time - saved.time <= slack / 1s;
  if (!is_recent || last_seen_json(saved, 0) != last_seen_json(seen, 0))
    write_own_file(files, last_seen_file, last_seen_json(seen, seen.time));
}

void clear_last_seen(const host::Files& files) { files.remove(last_seen_file); }

}  // namespace etcdboot::node
