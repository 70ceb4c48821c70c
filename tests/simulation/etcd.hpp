#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/net/transport.hpp"
#include "tests/simulation/etcd_files.hpp"
#include "tests/simulation/pod.hpp"

namespace etcdboot::sim {

class World;
struct Node;

/// One running etcd process.
struct Etcd : Wal {
  using OnExit = std::function<void(int status, const std::string& last_line)>;
  /// A connection that this process opened to another's peer port.
  struct Stream {
    int to = 0;
    Duration since = {};
    std::uint64_t socket = 0;
  };

  int process = 0;
  Node* node = nullptr;
  std::shared_ptr<const Pod> pod;
  OnExit on_exit;
  Duration started_at = {};
  /// The CA files as they were when it started, by their paths.
  std::map<std::string, std::string> authorities;
  /// They stay open wherever they are renamed to.
  File wal_file;
  File database;

  /// All committed entries, applied; and the writes that its database has beyond those.
  State state;
  /// The members that a joiner fetched from its peers, which it dials until its log names them.
  std::vector<Member> fetched;
  std::vector<Stream> streams;
  /// The process that it takes for the leader, or 0.
  int leader = 0;
  /// etcd serves no client until it has published its name through a quorum.
  bool is_ready = false;
  bool is_leaving = false;
  bool is_running = true;
  /// Whether its next look at the versions is set.
  bool will_check_versions = false;

  /// A leader's: how many entries each member has acknowledged, and when each lease ends.
  std::map<Id, std::size_t> matched;
  std::map<std::uint64_t, Duration> lease_ends;

  bool is_leader() const { return leader == process; }
  const std::vector<Member>& known_members() const { return state.members.empty() ? fetched : state.members; }
  const Stream* stream_to(const Etcd& other) const;
  net::Tls tls(const TlsFiles& files) const;
};
using EtcdPointer = std::shared_ptr<Etcd>;

/// Every etcd process, and Raft between them. Replication takes no time; an election takes one to two seconds.
class Raft {
 public:
  explicit Raft(World& world) : world_(world) {}

  const std::vector<EtcdPointer>& running() const { return running_; }
  EtcdPointer find(int process) const;

  /// Null if it exits at once, which `on_exit` is told as well.
  EtcdPointer start(Node& node, const std::shared_ptr<const Pod>& pod, Etcd::OnExit on_exit);
  void stop(Etcd& etcd);
  void lose_power(Etcd& etcd);
  void exit(Etcd& etcd, int status, const std::string& last_line);
  /// To be called when the network, a certificate or the date has changed.
  void reconnect();

  /// Messages flow both ways once either side can dial the other.
  static bool are_linked(const Etcd& a, const Etcd& b);
  /// Whether `etcd` has been linked to `member` for `duration`; it always is to itself.
  bool is_linked_for(const Etcd& etcd, Id member, Duration duration) const;
  /// The leader that `etcd` reaches, with or without a quorum.
  EtcdPointer leader_of(const Etcd& etcd) const;
  bool is_in_quorum(const Etcd& etcd) const;
  /// A leader with a quorum, but not one in a helper pod, or of a history that has been replaced.
  EtcdPointer serving_leader() const;

  /// False if it is not committed now. It may be later.
  bool propose(Etcd& through, Entry entry);
  void renew_lease(Etcd& leader, std::uint64_t lease);
  void make_leader(Etcd& etcd);

 private:
  /// These return the line that etcd exits with, or "".
  std::string open_data(Etcd& etcd);
  std::string found(Etcd& etcd, const std::vector<flags::Peer>& peers);
  std::string join(Etcd& etcd, const std::vector<flags::Peer>& peers);
  std::string force_new_cluster(Etcd& etcd);
  EtcdPointer dial(const Etcd& from, const net::Url& url) const;

  void connect(Etcd& etcd);
  void advance();
  void replicate(Etcd& leader);
  void send_log(Etcd& leader, Etcd& follower);
  void commit(Etcd& etcd, std::size_t index);
  void do_chores(Etcd& leader);
  /// What the leader would do about the versions now.
  std::optional<Entry> version_change(const Etcd& leader) const;
  void watch_versions(Etcd& etcd);
  void hold_elections();
  bool would_win(const Etcd& candidate) const;
  bool has_quorum(const Etcd& leader) const;
  void leave(Etcd& etcd);

  World& world_;
  std::vector<EtcdPointer> running_;
  bool must_connect_ = false;
  bool must_advance_ = false;
  bool is_advancing_ = false;
  bool is_election_due_ = false;
};

/// Appends to the log and to its file.
void append_to_log(Etcd& etcd, std::shared_ptr<const Entry> entry);

}  // namespace etcdboot::sim
