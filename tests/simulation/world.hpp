#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/invariants.hpp"
#include "tests/simulation/kubelet.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/systemd.hpp"

namespace etcdboot::sim {

constexpr std::size_t most_nodes = 5;
constexpr const char* domain = "sim.test";
constexpr const char* pki_folder = "/etc/kubernetes/pki";
constexpr const char* peer_certificate = "/etc/kubernetes/pki/etcd/peer.crt";
constexpr const char* journal_file = "/var/lib/etcdboot/journal.json";
constexpr const char* backup_folder = "/var/backups/etcd";
/// Each is a mount point.
constexpr std::array<std::string_view, 2> data_dirs{"/var/lib/etcd", "/mnt/etcd"};

/// etcdboot's own, on a peer port.
struct Listener {
  net::Url url;
  net::Tls tls;
  net::Response reply;
  int process = 0;
  int number = 0;
};

/// A firewall's rule: which ports of another node cannot be dialled.
enum Ports : std::uint8_t { no_port = 0, client_port = 1, peer_port = 2, both_ports = 3 };

struct Node {
  Node(World& world, std::size_t index);

  std::size_t index;
  std::string name;
  /// The one that it starts with, and the one that it can move to.
  std::array<std::string, 2> own_addresses;
  /// Those that it has now; the first has the default route.
  Strings addresses;
  /// The machine's own name; and the address that DNS has for the node's.
  std::string host_name = name;
  std::string published_address = addresses.front();
  std::array<Ports, most_nodes> blocked = {};
  bool is_on = true;
  bool is_disk_full = false;
  /// The data's disk takes writes, and has no room for a second copy of the database.
  bool is_data_disk_tight = false;
  /// How far the host's clock is off for the next command that renews certificates.
  Duration clock_jump = {};
  bool is_mounted = true;
  /// Its etcd tells of a large database that is mostly free.
  bool is_fragmented = false;
  FileSystem disk;
  Kubelet kubelet;
  Systemd systemd;
  std::vector<Listener> listeners;

  /// The member's process, or null.
  EtcdPointer etcd() const { return systemd.is_there() ? systemd.etcd() : kubelet.etcd(); }

  /// Null without a manifest.
  std::shared_ptr<const Pod> pod() const { return Pod::parse(disk.content(member_manifest)); }
  std::string data_dir() const;
  /// Nothing if there is none, or it is damaged.
  std::optional<Wal> wal() const { return wal_in(data_dir() + "/member"); }
  std::optional<Wal> wal_in(const std::string& member_dir) const;
  bool has_journal() const { return disk.has(journal_file); }
  bool is_stopped_by_hand() const {
    return !pod() && !has_journal() && text::has(disk.content("/var/lib/etcdboot/node.json"), "stoppedManifest");
  }
  /// All of its certificates and keys, as one text.
  std::string certificates() const;
};

/// How often each thing happened.
using Counts = std::map<std::string, std::uint64_t>;

struct Verdict {
  /// The invariant that was broken; "" if the run only left what etcdboot promises.
  std::string invariant;
  std::string what;
};

/// The nodes, the network between them, and all that runs there.
class World {
 public:
  World(std::uint64_t seed, std::size_t size, Counts& counts);
  /// Kills what still runs.
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  Duration now() const { return scheduler.now(); }
  std::time_t date() const { return first_date + now() / 1s; }
  /// For processes and other things that need an id.
  int next_number() { return ++numbers_; }
  /// Something that a command may be polling for has changed.
  void mark_change() { ++changes; }
  /// Something has happened that no command could have foreseen.
  void disturb();

  /// Whether any of the node's certificates has expired, or is not valid yet.
  bool has_expired(const Node& node) const;

  /// "" for a name that does not resolve.
  std::string address_of(const std::string& host) const;
  /// The node that a connection from `from` arrives at, or null.
  const Node* reach(const Node& from, const net::Url& url) const;
  bool listens(const net::Urls& listeners, const net::Url& url) const;
  EtcdPointer etcd_at(const Node& node, const net::Url& url) const;
  std::string bind_fault(const Node& node, const net::Url& listener) const;
  /// A peer port also wants the client's certificate to cover an address of its `source`.
  std::string handshake_fault(const net::Tls& client, const net::Tls& server, const net::Url& url,
                              const Node* source) const;

  ProcessPointer start(Node& node, Command command);
  void on_end(Process& process);
  /// A command that is still running there, or null.
  ProcessPointer command_on(const Node& node) const;
  /// Runs until every command has ended. A command that never ends is a failure.
  void await_commands();
  ProcessPointer run(Node& node, Command command);
  /// Lets the world come to rest, runs the command as a dry run and then for real, and compares the two. Returns the
  /// real run, which has ended.
  ProcessPointer rehearse(Node& node, Command command);

  void power_off(Node& node);
  void power_on(Node& node);
  /// The node gets a new, empty disk.
  void wipe(Node& node);
  /// The node gets a new root disk, on which its data folder is to be a mount. Returns the volume, which is not in
  /// place.
  File detach_volume(Node& node);
  void mount_volume(Node& node, const File& volume);
  std::string run_restore_tool(Node& node, const Strings& words);
  /// One write, through some member that takes it.
  void write_as_client();
  void write_through(Etcd& etcd);

  void fail(const std::string& invariant, const std::string& what);
  void note(const Node& node, const std::string& what);
  /// A line of the full trace. `describe` runs only if that is wanted.
  template <class Describe>
  void detail(const Node& node, Describe describe) {
    if (is_verbose) note(node, "    " + std::string(describe()));
  }

  Random random;
  Scheduler scheduler;
  std::deque<Node> nodes;
  Raft raft{*this};
  Invariants invariants{*this};
  Counts& counts;

  /// 1 January 2026.
  std::time_t first_date = 1'767'225'600;
  net::Urls srv_records;
  bool is_dns_down = false;
  /// etcd's own authentication is on, and etcdboot's user has no role.
  bool denies_access = false;
  std::uint64_t changes = 0;
  /// The number of the client's last write.
  std::size_t writes = 0;
  Duration disturbed_at = -1s;

  bool is_verbose = false;
  /// Whether every command that can change something is rehearsed. No fault strikes meanwhile.
  bool rehearses = false;
  Strings trace;
  std::optional<Verdict> verdict;

 private:
  std::vector<ProcessPointer> processes_;
  int numbers_ = 100;
};

}  // namespace etcdboot::sim
