#pragma once

#include "lib/etcd/client.hpp"
#include "phases/views/world.hpp"

namespace etcdboot::phases {

/// An etcd that has just been set to start, watched through its supervisor and its own client port.
/// Each call throws StartFailed, quoting etcd, if it exits.
class StartingMember {
 public:
  StartingMember(const World& world, supervisor::Service& service, member::Spec member);

  etcd::Client& client() { return client_; }
  /// The status that the member last answered with.
  const etcd::Status& status() const { return status_; }

  /// What is still awaited before the member answers at all.
  std::optional<Pending> unanswered();
  /// Likewise. A learner that needs a snapshot is silent until a voter in `list` has connected to it, and sent one.
  std::optional<Pending> unanswered_as_learner(const etcd::MemberList& list);
  /// What is still awaited before the member serves a linearizable read.
  std::optional<Pending> unhealthy();
  void await_healthy(Duration timeout);
  /// Waits until the member answers; or, as one without quorum serves no client, has stayed up for some seconds.
  void await_alive(Duration timeout);

 private:
  const World& world_;
  supervisor::Service& service_;
  member::Spec member_;
  etcd::Client client_;
  etcd::Status status_;
  bool is_launched_ = false;
  std::optional<Deadline> start_up_;
};

/// The connections that other members have opened to a member's peer port.
class PeerPort {
 public:
  /// Connections from this host count only if one of the `peers` is on it.
  PeerPort(const World& world, const member::Spec& member, const net::Urls& peers);

  /// For how long the oldest that is open has been seen by these calls; negative if none is open.
  Duration longest_connection();

 private:
  bool is_here(const net::Ip& ip) const { return ip.is_loopback() || facts_.has(ip); }

  const World& world_;
  net::Urls listeners_;
  host::Facts facts_;
  bool has_neighbour_ = false;
  std::map<std::uint64_t, Duration> seen_since_;
};

/// Pending until a voter has connected to this member's peer port, and stays so while each voter in `list` takes a
/// fresh connection from here.
std::optional<Pending> awaited_inbound(const World& world, const member::Spec& member, const etcd::MemberList& list,
                                       const net::Tls& peer_tls);

}  // namespace etcdboot::phases
