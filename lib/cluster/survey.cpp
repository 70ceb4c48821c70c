#include "lib/cluster/survey.hpp"

#include <future>

namespace etcdboot::cluster {
namespace {

// Under kubeadm a member may advertise loopback, or the first node's URL. Its peer host is then the better guess.
net::Urls places_to_ask(const etcd::Member& member) {
  auto places = member.client_urls;
  for (const auto& url : member.client_urls) {
    for (const auto& peer : member.peer_urls) {
      if (url.ip() && peer.ip()) add_once(places, {url.scheme, peer.host, url.port});
    }
  }
  return places;
}

MemberHealth examine(const etcd::Member& member, etcd::Id cluster_id, const net::Urls& places, const net::Tls& tls) {
  MemberHealth seat{member};
  for (const auto& place : places) {
    try {
      etcd::Client client({place}, tls);
      const auto status = client.status();
      if (status.member_id != member.id || (cluster_id != 0 && status.cluster_id != cluster_id))
        throw etcd::Failure(etcd::Cause::other, place.str() + " is another member");
      seat = {member, status, place};
      if (status.leader == 0) return {member, status, place, "it has no leader"};
      if (!member.is_learner) client.get("health");
      return seat;
    } catch (const etcd::Failure& failure) {
      if (seat.fault.empty()) seat.fault = text::replace_all(failure.what(), "cannot reach etcd: ", "");
      if (seat.status) return seat;
    }
  }
  if (seat.fault.empty()) seat.fault = "it has never started";
  return seat;
}

etcd::MemberList list_members(etcd::Client& client, bool& has_quorum) {
  try {
    auto list = client.members();
    has_quorum = true;
    return list;
  } catch (const etcd::Failure& failure) {
    if (failure.cause() != etcd::Cause::no_leader && failure.cause() != etcd::Cause::unknown_outcome) throw;
    return client.last_known_members();
  }
}

}  // namespace

const MemberHealth* Survey::find(etcd::Id id) const {
  return first_where(seats, [&](const MemberHealth& seat) { return seat.member.id == id; });
}

const MemberHealth* Survey::leader() const {
  return first_where(seats, [](const MemberHealth& seat) { return seat.is_leader() && seat.is_healthy(); });
}

int Survey::voters(etcd::Id except) const {
  return static_cast<int>(std::count_if(seats.begin(), seats.end(), [&](const MemberHealth& seat) {
    return seat.is_voter() && seat.member.id != except;
  }));
}

int Survey::healthy_voters(etcd::Id except) const { return static_cast<int>(endpoints(except).size()); }

net::Urls Survey::endpoints(etcd::Id except) const {
  net::Urls urls;
  for (const auto& seat : seats) {
    if (seat.is_voter() && seat.is_healthy() && seat.member.id != except) urls.push_back(seat.endpoint);
  }
  return urls;
}

net::Urls Survey::peer_urls(etcd::Id except) const {
  net::Urls urls;
  for (const auto& seat : seats) {
    if (seat.member.id != except) append(urls, seat.member.peer_urls);
  }
  return urls;
}

flags::Release Survey::version() const {
  flags::Release oldest;
  for (const auto& seat : seats) {
    if (const auto own = seat.version(); own && (!oldest || *own < *oldest)) oldest = own;
  }
  return oldest;
}

std::string Survey::faults(etcd::Id except) const {
  Strings lines;
  for (const auto& seat : seats) {
    if (seat.is_voter() && !seat.is_healthy() && seat.member.id != except)
      lines.push_back(seat.member.label() + " (" + seat.fault + ")");
  }
  return text::join(lines, ", ");
}

Survey survey_members(const etcd::MemberList& list, const etcd::Client& client) {
  Survey survey{list.cluster_id, false, {}, {}};
  std::vector<std::future<MemberHealth>> pending;
  for (const auto& member : list.members) {
    auto places = places_to_ask(member);
    // A member whose address has changed, or that stands behind NAT, may answer only where the list came from.
    if (member.has_started() && !client.endpoints().empty()) add_once(places, client.endpoints().front());
    pending.push_back(std::async(std::launch::async, examine, member, list.cluster_id, places, client.tls()));
  }
  for (auto& each : pending) survey.seats.push_back(each.get());
  survey.has_quorum = survey.healthy_voters() > 0;
  return survey;
}

Survey take_survey(etcd::Client& client) {
  bool is_confirmed = false;
  const auto list = list_members(client, is_confirmed);
  auto survey = survey_members(list, client);
  auto endpoints = survey.endpoints();
  for (const auto& seat : survey.seats) {
    if (seat.is_voter() && !seat.is_healthy()) append(endpoints, seat.member.client_urls);
  }
  append(endpoints, client.endpoints());
  client.use(endpoints);
  // The member that was asked may be cut off from a majority that is well.
  if (survey.has_quorum && !is_confirmed) survey = survey_members(client.members(), client);
  if (survey.has_quorum) survey.alarms = client.alarms();
  return survey;
}

Survey take_survey(etcd::Client& client, Duration patience) {
  for (const Deadline deadline(patience);; pause_for(100ms)) {
    try {
      auto survey = take_survey(client);
      if ((survey.has_quorum && survey.leader() != nullptr) || deadline.has_passed()) return survey;
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing() || failure.cause() == etcd::Cause::unreachable || deadline.has_passed()) throw;
    }
  }
}

void require_quorum(const Survey& survey) {
  if (survey.has_quorum) return;
  throw Error(Exit::preflight, "the cluster has no quorum: " + survey.faults(),
              "bring members back; if they are lost for good, run `etcdboot recover` on a survivor");
}

}  // namespace etcdboot::cluster
