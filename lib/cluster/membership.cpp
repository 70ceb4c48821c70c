#include "lib/cluster/membership.hpp"

#include <fmt/core.h>

namespace etcdboot::cluster {

std::string step_down(const etcd::Client& client, const Survey& survey, etcd::Id member) {
  const auto* leader = survey.leader();
  if (leader == nullptr || leader->member.id != member) return "";
  // Prefer a successor that is upgraded already, which will not have to hand over again.
  const MemberHealth* successor = nullptr;
  for (const auto& health : survey.members) {
    if (&health != leader && health.is_voter() && health.is_healthy() &&
        (successor == nullptr || health.version() > successor->version()))
      successor = &health;
  }
  if (successor == nullptr) return "";
  auto own = client.at({leader->endpoint});
  try {
    own.move_leader(successor->member.id);
  } catch (const etcd::Failure&) {
    if (own.status().leader == member) throw;
  }
  return successor->member.label();
}

void remove_member(etcd::Client& client, etcd::Id member, Duration patience) {
  auto& clock = client.network().clock;
  Waiting waiting(clock, client.network().events);
  bool may_yet_apply = false;
  for (const Deadline deadline(clock, patience);; clock.pause(100ms)) {
    try {
      // A remove sent without quorum could apply much later. This list is a linearizable read.
      if (client.members().find(member) == nullptr) return;
      try {
        client.remove(member);
      } catch (const etcd::Failure& failure) {
        may_yet_apply = may_yet_apply || failure.cause() == etcd::Cause::unknown_outcome;
        if (failure.cause() != etcd::Cause::not_found) throw;
      }
      may_yet_apply = true;
      if (client.members().find(member) == nullptr) return;
    } catch (const etcd::Failure& failure) {
      // etcd calls a cluster unhealthy for 5 s after a voter connects.
      const bool passes = failure.is_passing() || failure.cause() == etcd::Cause::unhealthy;
      if (passes && !deadline.has_passed()) {
        waiting.remind("etcd to remove the member", failure.what());
        continue;
      }
      if (!may_yet_apply) throw;
      throw Error(Exit::failed, ProblemId::outcome_unknown,
                  fmt::format("outcome unknown: the removal of member {} was sent, and may yet apply; {}",
                              etcd::to_string(member), failure.what()),
                  "when the cluster answers again, run the same command; no local data was touched");
    }
  }
}

etcd::Client client_of_leader(etcd::Client& client, const etcd::MemberList& members) {
  const auto leader = client.status().leader;
  const auto* listed = members.find(leader);
  auto places = listed != nullptr ? listed->client_urls : net::Urls();
  append(places, client.endpoints());
  for (const auto& place : places) {
    auto one = client.at({place});
    if (etcd::confirms([&] { return one.status().member_id == leader; })) return one;
  }
  return client.at(client.endpoints());
}

void update_peer_urls(etcd::Client& client, etcd::Id member, const net::Urls& urls, Duration patience) {
  etcd::retrying(client, patience, [&] {
    const auto list = client.members();
    const auto* listed = list.find(member);
    if (listed != nullptr && !net::same_urls(listed->peer_urls, urls)) client.update(member, urls);
  });
}

}  // namespace etcdboot::cluster
