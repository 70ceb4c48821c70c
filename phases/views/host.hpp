#pragma once

#include <map>

#include "lib/etcd/peer.hpp"
#include "phases/views/node.hpp"

namespace etcdboot::phases {

/// What a member that is to start would meet on this host.
struct HostView {
  struct BusyPort {
    std::string flag;
    net::Url url;
    std::string fault;
    /// Whether it is the address that is missing, and not the port that is taken.
    bool lacks_address = false;
  };
  struct Folder {
    std::string path;
    bool holds_database = false;
    bool holds_wal = false;
    std::string write_fault = {};
    std::uint64_t free = 0;
  };

  Findings supervisor = {};
  std::vector<BusyPort> busy_ports = {};
  std::vector<Folder> folders = {};
  /// The files that flags name, by path; nothing for one that is not there.
  std::map<std::string, std::optional<std::string>> flag_files = {};
  /// The member's own names, and those of its peers.
  net::Names names = {};
  Strings missing_mounts = {};
};
/// The ports of `running` count as free.
HostView observe_host(const World& world, const member::Spec& member, const std::optional<member::Spec>& running,
                      const net::Urls& peers, supervisor::Patience patience);
/// The mounts that the data of these members should lie in, and that are not there.
Strings missing_mounts_of(const World& world, const std::vector<member::Spec>& members);

/// The member's peer URLs, in its own spelling and in that of `initial-cluster`.
net::Urls own_peer_urls(const member::Spec& member);

/// What a member's files take, and what is left for a snapshot.
struct RoomView {
  /// The database has at least this size.
  std::uint64_t database_bytes = 0;
  std::uint64_t free_for_backups = 0;
};
RoomView observe_room(const World& world, const member::Spec& member);

/// A fresh connection to a peer port.
struct PeerView {
  etcd::PeerAnswer answer;
  /// The connection's source address, if the peer hung up and that address is not in the certificate.
  std::optional<net::Ip> uncovered_source = {};
  Fact is_in_quorum = {};
};
std::vector<PeerView> observe_peers(const World& world, const net::Urls& peers, const net::Tls& tls);
/// The client ports among `endpoints` where an etcd answers or may run, other than the member `own`.
net::Urls find_serving(const World& world, const net::Urls& endpoints, const net::Tls& tls, etcd::Id own);
/// As `observe_peers`, and asks those that answer whether they have quorum.
std::vector<PeerView> observe_voters(const World& world, const net::Urls& peers, const net::Tls& tls);

}  // namespace etcdboot::phases
