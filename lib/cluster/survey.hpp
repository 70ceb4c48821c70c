#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/etcd/client.hpp"
#include "lib/flags/version.hpp"

namespace etcdboot::cluster {

/// A member, and how it answered for itself.
struct MemberHealth {
  etcd::Member member;
  std::optional<etcd::Status> status = {};
  /// Where it answered.
  net::Url endpoint = {};
  /// Why it is not healthy, or "". A healthy voter serves a linearizable read; a healthy learner knows the leader.
  std::string fault = {};

  bool is_healthy() const { return fault.empty(); }
  bool is_voter() const { return !member.is_learner; }
  bool is_leader() const { return status && status->leader == member.id; }
  flags::Release version() const { return status ? flags::Version::parse(status->version) : std::nullopt; }
};

/// A cluster at one moment.
struct Survey {
  etcd::Id cluster_id = 0;
  /// Without quorum the members are those that one of them last heard of.
  bool has_quorum = false;
  std::vector<MemberHealth> seats;
  std::vector<etcd::Alarm> alarms;

  const MemberHealth* find(etcd::Id id) const;
  const MemberHealth* leader() const;
  /// The counts leave out the member `except`.
  int voters(etcd::Id except = 0) const;
  int healthy_voters(etcd::Id except = 0) const;
  /// How many more voters may fail.
  int spare_voters() const { return std::max(healthy_voters() - majority(voters()), 0); }
  /// Where the healthy voters answer.
  net::Urls endpoints(etcd::Id except = 0) const;
  net::Urls peer_urls(etcd::Id except = 0) const;
  /// The oldest version that a member reports.
  flags::Release version() const;
  /// Each unhealthy voter with its fault, for a message.
  std::string faults(etcd::Id except = 0) const;

  static int majority(int voters) { return voters / 2 + 1; }
};

/// Asks every member at once, and points `client` at the healthy voters first. Throws if no member answers.
Survey take_survey(etcd::Client& client);
/// Likewise, but sits out an election for up to `patience`.
Survey take_survey(etcd::Client& client, Duration patience);
/// For when no member serves a list: asks those of `list`, which came from elsewhere.
Survey survey_members(const etcd::MemberList& list, const etcd::Client& client);
/// Throws a preflight Error that points to `recover` unless there is quorum.
void require_quorum(const Survey& survey);

}  // namespace etcdboot::cluster
