#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/diag/fact.hpp"
#include "lib/etcd/client.hpp"
#include "lib/flags/version.hpp"

namespace etcdboot::cluster {

/// How much of a member shows, on either of its ports.
enum class Presence {
  silent,  ///< Nothing answers: the member is down, or out of reach.
  hidden,  ///< Something listens, and will not say what it is, as behind a certificate error.
  alive,   ///< It answers as this member.
  voting,  ///< It has just served a linearizable read, so it is part of a quorum.
};

/// A member, and how it answered for itself.
struct MemberHealth {
  etcd::Member member;
  std::optional<etcd::Status> status = {};
  /// The client URL at which the member answered.
  net::Url endpoint = {};
  /// Why the member is not healthy, or "". A healthy voter serves a linearizable read; a healthy learner knows the
  /// leader.
  std::string fault = {};
  Presence presence = Presence::voting;
  /// Whether the member showed that it is in no quorum.
  bool lacks_quorum = false;
  /// The members as its peer port lists them; asked only if it is not healthy.
  std::vector<etcd::Member> own_list = {};
  /// Whether its client port and this node could not agree on certificates.
  bool has_certificate_fault = false;
  /// Whether a node at its peer URL says that it has no data.
  bool is_said_empty = false;
  /// Whether the connection to its client port failed because this host has no route to that network.
  bool is_network_unreachable = false;
  /// Whether it answers, and its authentication does not allow this node's user to read.
  bool denies_access = false;
  /// Empty until `with_versions` has asked.
  etcd::DataVersions data = {};

  bool is_healthy() const { return fault.empty(); }
  bool is_voter() const { return !member.is_learner; }
  /// A member that votes counts for quorum even if it serves no client.
  bool votes() const { return is_voter() && presence == Presence::voting; }
  bool may_be_alive() const { return presence != Presence::silent; }
  /// Whether this host has no route to its network, which says nothing of the member itself.
  bool is_unroutable() const { return is_network_unreachable && !may_be_alive(); }
  bool is_leader() const { return status && status->leader == member.id; }
  flags::Release version() const { return status ? flags::Version::parse(status->version) : std::nullopt; }
};

enum class ListSource {
  memory,  ///< No member told the list. It is this node's guess, and never to be shown as fact.
  member,  ///< One member told the list as it last heard it.
  quorum,  ///< A quorum confirmed the list.
};

/// A cluster at one moment.
struct Survey {
  etcd::Id cluster_id = 0;
  ListSource source = ListSource::memory;
  Fact quorum = {};
  /// Whether most voters answer or may be alive, by the list of any member that answers.
  bool majority_may_live = false;
  /// Why no quorum confirmed the list.
  std::optional<etcd::Failure> failure = {};
  std::vector<MemberHealth> members = {};
  std::vector<etcd::Alarm> alarms = {};
  /// Whether etcd's downgrade is enabled. False until `with_versions` has asked.
  bool is_downgrading = false;

  /// Only with a confirmed list is an unlisted member known to be gone, and can the cluster be changed.
  bool is_confirmed() const { return source == ListSource::quorum; }
  /// Whether no member has told the list.
  bool is_guessed() const { return source == ListSource::memory; }
  etcd::MemberList list() const;
  Survey only_healthy() const;
  const MemberHealth* find(etcd::Id id) const;
  /// The member with this id. Null if it is not listed, or if the list is guessed.
  const MemberHealth* find_told(etcd::Id id) const { return is_guessed() ? nullptr : find(id); }
  const MemberHealth* leader() const;
  /// Whether this host has no route to some voter, so that the fault may be this host's.
  bool is_cut_off() const;
  /// The counts leave out the member `except`.
  int voters(etcd::Id except = 0) const;
  int voting(etcd::Id except = 0) const;
  int healthy_voters() const { return static_cast<int>(endpoints().size()); }
  /// How many more voters may fail.
  int spare_voters() const { return std::max(voting() - majority(voters()), 0); }
  /// Where the healthy voters answer.
  net::Urls endpoints(etcd::Id except = 0) const;
  net::Urls peer_urls(etcd::Id except = 0) const;
  /// The peer URLs that must accept a fresh connection from this member before it restarts.
  net::Urls peers_to_reach(etcd::Id from) const;
  /// The oldest version that a member reports.
  flags::Release version() const;
  /// Likewise, but nothing unless every member reports one.
  flags::Release version_of_all() const;
  /// The highest cluster version that a member reports.
  flags::Release cluster_version() const;
  /// Where an enabled downgrade leads, which only a member of etcd 3.6 or later tells.
  flags::Release downgrade_target() const;
  /// Each unhealthy voter with its fault, for a message.
  std::string faults(etcd::Id except = 0) const;

  static int majority(int voters) { return voters / 2 + 1; }
};

/// What this node knows for when no client port answers.
struct Leads {
  net::Tls peer_tls = {};
  net::Urls peer_urls = {};
  etcd::MemberList remembered = {};
  /// From a node that may replace a member unasked: the peer URLs that lead to this node. The leader then
  /// helps to tell who is dead.
  net::Urls vacated = {};
};

/// Asks every member at once, on both ports where need be, and points `client` at the healthy voters first. It sits
/// out an election for up to `patience`. What cannot be found out is unknown in the result; it throws no Failure.
Survey take_survey(etcd::Client& client, const Leads& leads, Duration patience = 0s);
/// Adds the versions of each member's data, and whether a downgrade is enabled. It costs a connection to each.
Survey with_versions(Survey survey, const etcd::Client& client, const net::Tls& peer_tls);

}  // namespace etcdboot::cluster
