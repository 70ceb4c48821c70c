// How the fake etcd starts: from its data, as a founder, or as a joiner.
#include <fmt/core.h>

#include "tests/simulation/world.hpp"

namespace etcdboot::sim {
namespace {

std::string fatal(const std::string& error) {
  return R"({"level":"fatal","msg":"discovery failed","error":")" + error + "\"}";
}

bool lead_to_same_place(const World& world, const net::Urls& a, const net::Urls& b) {
  return std::ranges::equal(a, b, [&](const net::Url& one, const net::Url& other) {
    return one.port == other.port && world.address_of(one.host) == world.address_of(other.host);
  });
}

std::vector<flags::Peer> initial_peers(const World& world, const Pod& pod) {
  if (!pod.uses_srv) return pod.peers.empty() ? std::vector<flags::Peer>{{pod.name, pod.peer_urls}} : pod.peers;
  std::vector<flags::Peer> peers;
  for (const auto& target : world.is_dns_down || pod.has_srv_name ? net::Urls() : world.srv_records) {
    const bool is_own = lead_to_same_place(world, {target}, pod.peer_urls);
    peers.push_back({is_own ? pod.name : std::to_string(peers.size()), {target}});
  }
  return peers;
}

}  // namespace

EtcdPointer Raft::dial(const Etcd& from, const net::Url& url) const {
  const auto* node = world_.reach(*from.node, url);
  auto target = node == nullptr ? nullptr : world_.etcd_at(*node, url);
  if (!target || !world_.listens(target->pod->peer_listeners, url)) return nullptr;
  const auto* source = node == from.node ? nullptr : from.node;
  const bool is_trusted =
      world_.handshake_fault(from.tls(from.pod->peer_tls), target->tls(target->pod->peer_tls), url, source).empty();
  return is_trusted ? target : nullptr;
}

std::string Raft::found(Etcd& etcd, const std::vector<flags::Peer>& peers) {
  std::vector<Id> ids;
  for (const auto& peer : peers) {
    ids.push_back(founder_id(peer.urls, etcd.pod->token));
    if (peer.name == etcd.pod->name) etcd.member_id = ids.back();
    etcd.log.push_back(
        std::make_shared<Entry>(Entry{Entry::Kind::add, ids.back(), 0, peer.name, join_urls(peer.urls)}));
  }
  // Every founder writes the same first entries, whatever the order of its list.
  std::ranges::sort(etcd.log, {}, [](const auto& entry) { return entry->subject; });
  etcd.cluster_id = cluster_id_of(ids);
  etcd.term = 1;
  etcd.committed = etcd.log.size();
  for (const auto& peer : peers) {
    const auto other = peer.name == etcd.pod->name ? nullptr : dial(etcd, peer.urls.front());
    if (!other) continue;
    const auto* listed = other->state.find(etcd.member_id);
    if (listed == nullptr || listed->client_urls.empty()) break;
    return fatal(fmt::format("member {:x} has already been bootstrapped", etcd.member_id));
  }
  return "";
}

std::string Raft::join(Etcd& etcd, const std::vector<flags::Peer>& peers) {
  EtcdPointer other;
  for (const auto& peer : peers) {
    if (!other && peer.name != etcd.pod->name) other = dial(etcd, peer.urls.front());
  }
  if (!other) return fatal("cannot fetch cluster info from peer urls: could not retrieve cluster information");
  if (other->state.downgrade != 0 || other->state.minor > static_cast<std::uint64_t>(etcd.pod->version.minor))
    return fatal("incompatible with current running cluster");
  etcd.cluster_id = other->cluster_id;
  etcd.fetched = other->known_members();
  if (etcd.fetched.size() != peers.size()) return fatal("error validating peerURLs: member count is unequal");
  for (const auto& peer : peers) {
    const auto* member = first_where(
        etcd.fetched, [&](const Member& each) { return lead_to_same_place(world_, each.peer_urls, peer.urls); });
    if (member == nullptr) return fatal("error validating peerURLs: no match found for existing member");
    if (peer.name == etcd.pod->name) etcd.member_id = member->id;
  }
  return "";
}

std::string Raft::force_new_cluster(Etcd& etcd) {
  if (!etcd.state.is_voter(etcd.member_id)) return "panic: removed all voters";
  etcd.log.resize(etcd.committed);
  // Earlier releases overlook the learners that are in the last raft snapshot.
  const auto& version = etcd.pod->version;
  const bool keeps_learners = version < flags::Version{5, 25} || (version.minor == 6 && version.patch < 6);
  for (const auto& member : etcd.state.members) {
    if (member.id != etcd.member_id && !(member.is_learner && keeps_learners))
      append_to_log(etcd, std::make_shared<Entry>(Entry{Entry::Kind::remove, member.id, 0, "", "", etcd.term}));
  }
  const auto history = world_.random.next();
  append_to_log(etcd, std::make_shared<Entry>(Entry{Entry::Kind::refound, history, 0, "", "", etcd.term}));
  commit(etcd, etcd.log.size());
  return "";
}

std::string Raft::open_data(Etcd& etcd) {
  auto& disk = etcd.node->disk;
  const auto& pod = *etcd.pod;
  etcd.wal_file = disk.find(pod.wal_dir + wal_name);
  etcd.database = disk.find(pod.database());
  if (etcd.database && etcd.database->holder != 0) return fatal("cannot open the database: it is locked");
  if (etcd.wal_file) {
    auto wal = Wal::parse(etcd.wal_file->content);
    if (!wal) return R"({"level":"fatal","msg":"failed to read WAL, cannot be repaired","error":"wal: crc mismatch"})";
    if (!wal->log.empty() && (!etcd.database || !is_database(etcd.database->content)))
      return R"({"level":"panic","msg":"failed to open database","error":"invalid database"})";
    static_cast<Wal&>(etcd) = std::move(*wal);
    append_hard_state(etcd.wal_file->content, etcd.term, etcd.committed);
  } else {
    if (etcd.node->is_disk_full) return fatal("cannot write to data directory: no space left on device");
    // etcd makes its database before it looks for its cluster.
    if (!etcd.database) etcd.database = disk.write(pod.database(), database_bytes({}, 0));
    const auto peers = initial_peers(world_, pod);
    if (first_where(peers, [&](const flags::Peer& peer) { return peer.name == pod.name; }) == nullptr)
      return fatal("couldn't find local name in the initial cluster configuration");
    if (auto line = pod.joins ? join(etcd, peers) : found(etcd, peers); !line.empty()) return line;
    etcd.wal_file = disk.write(pod.wal_dir + wal_name, etcd.bytes());
  }
  etcd.state = etcd.committed_state();
  if (!etcd.database) etcd.database = disk.write(pod.database(), "");
  const auto ahead =
      etcd.log.empty() ? Writes() : state_in_database(etcd.database->content).writes & ~etcd.state.writes;
  etcd.state.storage = state_in_database(etcd.database->content).storage;
  etcd.state.writes |= ahead;
  etcd.state.revision += ahead.count();
  etcd.database->content = database_bytes(etcd.state, etcd.committed);
  if (pod.version.minor >= 6 && etcd.state.storage > static_cast<std::uint64_t>(pod.version.minor))
    return fatal(fmt::format(R"(version \"3.{}.0\" is not supported)", etcd.state.storage));
  if (etcd.state.minor > static_cast<std::uint64_t>(pod.version.minor))
    return R"({"level":"fatal","msg":"invalid downgrade; server version is lower than determined cluster version"})";
  if (pod.crashes) return "panic: runtime error: invalid memory address or nil pointer dereference";
  return pod.forces_new_cluster && !etcd.log.empty() ? force_new_cluster(etcd) : "";
}

EtcdPointer Raft::start(Node& node, const std::shared_ptr<const Pod>& pod, Etcd::OnExit on_exit) {
  auto etcd = std::make_shared<Etcd>();
  etcd->process = world_.next_number();
  etcd->node = &node;
  etcd->pod = pod;
  etcd->on_exit = std::move(on_exit);
  etcd->started_at = world_.now();
  for (const auto& file : {pod->peer_tls.authority, pod->server_tls.authority})
    etcd->authorities[file] = node.disk.content(file);
  std::string line;
  for (const auto& url : pod->listeners) {
    if (const auto fault = world_.bind_fault(node, url); !fault.empty())
      line = fatal("listen tcp " + url.host_port() + ": bind: " + text::lower(fault));
  }
  for (const auto& file :
       {pod->peer_tls.certificate, pod->peer_tls.key, pod->server_tls.certificate, pod->peer_tls.authority}) {
    if (!file.empty() && !node.disk.has(file)) line = fatal("open " + file + ": no such file or directory");
  }
  if (!pod->unknown_flag.empty()) line = "flag provided but not defined: -" + pod->unknown_flag;
  if (line.empty()) line = open_data(*etcd);
  if (!line.empty()) {
    etcd->on_exit(line.starts_with('{') ? 1 : 2, line);
    return nullptr;
  }
  world_.note(node, fmt::format("etcd {} starts as {:x} with {} entries{}", pod->version.str(), etcd->member_id,
                                etcd->log.size(), pod->restarts ? "" : ", in the helper pod"));
  etcd->database->holder = etcd->process;
  running_.push_back(etcd);
  if (etcd->state.removed.contains(etcd->member_id)) leave(*etcd);
  reconnect();
  return etcd;
}

}  // namespace etcdboot::sim
