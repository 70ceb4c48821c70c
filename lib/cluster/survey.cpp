#include "lib/cluster/survey.hpp"

#include <cerrno>

#include "lib/etcd/peer.hpp"

namespace etcdboot::cluster {
namespace {

using etcd::Cause;

net::Urls places_to_ask(const etcd::Member& member, const etcd::Client& client) {
  auto places = member.client_urls;
  // Under kubeadm a member may advertise loopback, or the first node's URL. Its peer host is then the better guess.
  for (const auto& url : member.client_urls) {
    for (const auto& peer : member.peer_urls) {
      if (url.ip() && peer.ip()) add_once(places, {url.scheme, peer.host, url.port});
    }
  }
  // A member whose address has changed, or that stands behind NAT, may answer only where the list came from.
  if (member.has_started() && !client.endpoints().empty()) add_once(places, client.endpoints().front());
  return places;
}

void ask_client_port(MemberHealth& health, etcd::Id cluster_id, const etcd::Client& model) {
  const auto& member = health.member;
  for (const auto& place : places_to_ask(member, model)) {
    try {
      auto client = model.at({place});
      const auto status = client.status();
      if (status.member_id != member.id || (cluster_id != 0 && status.cluster_id != cluster_id))
        throw etcd::Failure(Cause::other_cluster, place.str() + " is another member");
      health = {member, status, place, "", Presence::alive};
      // A list that no quorum has confirmed may be from before its promotion.
      if (!status.is_learner) health.member.is_learner = false;
      if (status.leader == 0) throw etcd::Failure(Cause::no_leader, "it has no leader");
      if (member.is_learner) return;
      client.get("health");
      health.presence = Presence::voting;
      return;
    } catch (const etcd::Failure& failure) {
      const auto cause = failure.cause();
      if (health.fault.empty()) {
        health.fault = failure.brief();
        health.has_certificate_fault = cause == Cause::certificate;
        health.denies_access = cause == Cause::denied;
        // Not EHOSTUNREACH, which a dead neighbour gives too.
        health.is_network_unreachable = failure.os_error() == ENETUNREACH;
      }
      health.lacks_quorum = health.status && (cause == Cause::no_leader || cause == Cause::unknown_outcome);
      if (health.status) return;
      const bool is_shut_out = cause == Cause::certificate || cause == Cause::denied;
      if (is_shut_out && contains(member.client_urls, place)) health.presence = Presence::hidden;
    }
  }
  if (health.fault.empty()) health.fault = "it has never started";
}

// A member without quorum, and one whose client port is shut, still answers on its peer port.
void ask_peer_port(MemberHealth& health, etcd::Id cluster_id, const net::Network& network, const net::Tls& tls) {
  for (const auto& url : health.member.peer_urls) {
    auto answer = etcd::ask_peer(network, url, tls);
    if (answer.announcement.kind == etcd::Announcement::Kind::empty) health.is_said_empty = true;
    if (answer.is_hidden) health.presence = std::max(health.presence, Presence::hidden);
    if (!answer.fault.empty() || (cluster_id != 0 && answer.list.cluster_id != cluster_id)) continue;
    health.own_list = std::move(answer.list.members);
    const bool votes = health.is_voter() && !health.lacks_quorum && etcd::is_in_quorum(network, url, tls).is_yes();
    health.presence = votes ? Presence::voting : Presence::alive;
    if (!health.status) health.fault = "it answers only on its peer port; " + health.fault;
    return;
  }
}

void ask_members(const std::vector<MemberHealth*>& members, etcd::Id cluster_id, const etcd::Client& client,
                 const Leads& leads) {
  std::vector<Clock::Task> tasks;
  for (auto* health : members) {
    tasks.emplace_back([&, health] {
      ask_client_port(*health, cluster_id, client);
      if (!health->is_healthy()) ask_peer_port(*health, cluster_id, client.network(), leads.peer_tls);
    });
  }
  client.network().clock.run_together(tasks);
}

// The members that the leader hears from, whether or not they answer this node. Nothing if the leader cannot tell.
std::optional<std::vector<etcd::Id>> heard_by_leader(const std::vector<MemberHealth>& members,
                                                     const etcd::Client& client) {
  const auto* leader = first_where(members, [](const MemberHealth& each) { return each.is_leader() && each.votes(); });
  try {
    return leader != nullptr ? client.at({leader->endpoint}).responding_members() : std::nullopt;
  } catch (const etcd::Failure&) {
    // The leader has just lost its leadership, so any member may be alive.
    std::vector<etcd::Id> all;
    for (const auto& health : members) all.push_back(health.member.id);
    return all;
  }
}

// A firewall hides a member from this node, and not from the leader. A member whose peer URL leads to this
// host is asked only if it may be alive, as asking would cost a time-out.
void ask_about_silent_members(std::vector<MemberHealth>& members, std::vector<MemberHealth*> unasked,
                              etcd::Id cluster_id, const etcd::Client& client, const Leads& leads) {
  if (std::all_of(members.begin(), members.end(), std::mem_fn(&MemberHealth::may_be_alive))) return;
  const auto heard = heard_by_leader(members, client);
  const auto takes_part = [&](const MemberHealth& health) {
    const auto follows_member = [&](const MemberHealth& other) {
      return other.status && other.votes() && other.status->leader == health.member.id;
    };
    return (heard && contains(*heard, health.member.id)) || first_where(members, follows_member) != nullptr;
  };
  std::erase_if(unasked, [&](MemberHealth* health) {
    if (!heard || takes_part(*health)) return false;
    health->fault = "its peer URL leads to this host, and the leader does not hear from it";
    return true;
  });
  ask_members(unasked, cluster_id, client, leads);
  for (auto& health : members) {
    if (health.may_be_alive() || !takes_part(health)) continue;
    health.presence = Presence::hidden;
    health.fault = "the cluster may still hear from it; " + health.fault;
  }
}

std::vector<MemberHealth> ask_listed_members(const etcd::MemberList& list, const etcd::Client& client,
                                             const Leads& leads) {
  std::vector<MemberHealth> members;
  for (const auto& member : list.members) members.push_back({member, {}, {}, "", Presence::silent});
  std::vector<MemberHealth*> first;
  std::vector<MemberHealth*> vacated;
  for (auto& health : members) {
    const auto& urls = health.member.peer_urls;
    const bool is_vacated = !urls.empty() && contains(leads.vacated, urls.front());
    (is_vacated ? vacated : first).push_back(&health);
  }
  ask_members(first, list.cluster_id, client, leads);
  if (!leads.vacated.empty()) ask_about_silent_members(members, vacated, list.cluster_id, client, leads);
  return members;
}

etcd::MemberList find_list(etcd::Client& client, const Leads& leads, Survey& survey) {
  try {
    auto list = client.members();
    survey.source = ListSource::quorum;
    return list;
  } catch (const etcd::Failure& failure) {
    survey.failure = failure;
  }
  survey.source = ListSource::member;
  try {
    const auto cause = survey.failure->cause();
    if (cause != Cause::unreachable && cause != Cause::certificate) return client.last_known_members();
  } catch (const etcd::Failure&) {
    // A member that was restarted without quorum takes connections, and answers none.
  }
  const auto cluster_id = leads.remembered.cluster_id;
  for (auto& answer : etcd::ask_peers(client.network(), leads.peer_urls, leads.peer_tls)) {
    if (!answer.list.members.empty() && (cluster_id == 0 || answer.list.cluster_id == cluster_id))
      return std::move(answer.list);
  }
  survey.source = ListSource::memory;
  return leads.remembered;
}

void point_at_voters(etcd::Client& client, const Survey& survey) {
  auto endpoints = survey.endpoints();
  for (const auto& health : survey.members) {
    if (health.is_voter() && !health.is_healthy() && !survey.is_guessed()) append(endpoints, health.member.client_urls);
  }
  append(endpoints, client.endpoints());
  client.use(endpoints);
}

// Without quorum, members may disagree about who they are. Each list counts.
void judge_without_confirmation(Survey& survey, const etcd::Client& client, const Leads& leads) {
  std::vector<std::vector<etcd::Member>> lists(1);
  etcd::MemberList unlisted{survey.cluster_id, {}};
  for (const auto& health : survey.members) {
    lists.front().push_back(health.member);
    lists.push_back(health.own_list);
    for (const auto& member : health.own_list) {
      if (survey.find(member.id) == nullptr && unlisted.find(member.id) == nullptr) unlisted.members.push_back(member);
    }
  }
  auto all = survey;
  append(all.members, ask_listed_members(unlisted, client, leads));
  for (auto& list : lists) {
    std::erase_if(list, [](const etcd::Member& member) { return member.is_learner; });
    const auto alive = std::count_if(list.begin(), list.end(),
                                     [&](const etcd::Member& member) { return all.find(member.id)->may_be_alive(); });
    survey.majority_may_live = survey.majority_may_live || alive >= Survey::majority(static_cast<int>(list.size()));
  }
  const auto* unclear = first_where(all.members, [](const MemberHealth& health) {
    return health.is_voter() && health.may_be_alive() && !health.lacks_quorum;
  });
  if (all.voting() > 0) {
    survey.quorum = Fact::known(true);
  } else if (survey.is_guessed() || survey.members.empty()) {
    survey.quorum = Fact::unknown(survey.failure ? survey.failure->what() : "no member answers");
  } else if (survey.majority_may_live && unclear != nullptr) {
    survey.quorum = Fact::unknown(survey.faults());
  } else {
    survey.quorum = Fact::known(false);
  }
}

// This node's list may be from before the others moved. A voting member tells the new URLs on its peer port.
std::optional<etcd::MemberList> newer_list(const Survey& survey) {
  if (survey.is_confirmed() || survey.healthy_voters() > 0) return std::nullopt;
  const auto is_new_or_moved = [&](const etcd::Member& member) {
    const auto* known = survey.find(member.id);
    return known == nullptr || known->member.client_urls != member.client_urls;
  };
  for (const auto& health : survey.members) {
    if (health.votes() && first_where(health.own_list, is_new_or_moved) != nullptr)
      return etcd::MemberList{survey.cluster_id, health.own_list};
  }
  return std::nullopt;
}

Survey survey_once(etcd::Client& client, const Leads& leads) {
  Survey survey;
  const auto take = [&](const etcd::MemberList& list) {
    survey.cluster_id = list.cluster_id;
    survey.members = ask_listed_members(list, client, leads);
    point_at_voters(client, survey);
  };
  take(find_list(client, leads, survey));
  if (const auto list = newer_list(survey)) take(*list);
  try {
    // The member that was asked may be cut off from a healthy majority.
    if (!survey.is_confirmed() && survey.healthy_voters() > 0) take(client.members());
    if (survey.voting() > 0) survey.alarms = client.alarms();
    if (survey.healthy_voters() > 0) {
      survey.source = ListSource::quorum;
      survey.quorum = Fact::known(true);
      survey.majority_may_live = true;
      survey.failure.reset();
      return survey;
    }
  } catch (const etcd::Failure& failure) {
    if (!survey.failure) survey.failure = failure;
  }
  survey.source = std::min(survey.source, ListSource::member);
  judge_without_confirmation(survey, client, leads);
  return survey;
}

}  // namespace

bool Survey::is_cut_off() const {
  return std::ranges::any_of(members, [](const MemberHealth& each) { return each.is_voter() && each.is_unroutable(); });
}

etcd::MemberList Survey::list() const {
  etcd::MemberList listed{cluster_id, {}};
  for (const auto& health : members) listed.members.push_back(health.member);
  return listed;
}

Survey Survey::only_healthy() const {
  auto part = *this;
  std::erase_if(part.members, [](const MemberHealth& health) { return !health.is_healthy(); });
  return part;
}

const MemberHealth* Survey::find(etcd::Id id) const {
  return first_where(members, [&](const MemberHealth& health) { return health.member.id == id; });
}

const MemberHealth* Survey::leader() const {
  return first_where(members, [](const MemberHealth& health) { return health.is_leader() && health.is_healthy(); });
}

int Survey::voters(etcd::Id except) const {
  return static_cast<int>(std::count_if(members.begin(), members.end(), [&](const MemberHealth& health) {
    return health.is_voter() && health.member.id != except;
  }));
}

int Survey::voting(etcd::Id except) const {
  return static_cast<int>(std::count_if(members.begin(), members.end(), [&](const MemberHealth& health) {
    return health.votes() && health.member.id != except;
  }));
}

net::Urls Survey::endpoints(etcd::Id except) const {
  net::Urls urls;
  for (const auto& health : members) {
    if (health.is_voter() && health.is_healthy() && health.member.id != except) urls.push_back(health.endpoint);
  }
  return urls;
}

net::Urls Survey::peer_urls(etcd::Id except) const {
  net::Urls urls;
  for (const auto& health : members) {
    if (health.member.id != except) append(urls, health.member.peer_urls);
  }
  return urls;
}

net::Urls Survey::peers_to_reach(etcd::Id from) const {
  net::Urls urls;
  for (const auto& other : members) {
    if (other.member.id != from && (other.is_healthy() || other.votes())) append(urls, other.member.peer_urls);
  }
  return urls;
}

flags::Release Survey::version() const {
  flags::Release oldest;
  for (const auto& health : members) {
    if (const auto own = health.version(); own && (!oldest || *own < *oldest)) oldest = own;
  }
  return oldest;
}

flags::Release Survey::version_of_all() const {
  const auto has_told = [](const MemberHealth& health) { return health.version().has_value(); };
  return std::ranges::all_of(members, has_told) ? version() : std::nullopt;
}

flags::Release Survey::cluster_version() const {
  flags::Release highest;
  for (const auto& health : members) highest = std::max(highest, health.data.cluster);
  return highest;
}

flags::Release Survey::downgrade_target() const {
  flags::Release target;
  for (const auto& health : members) target = std::max(target, health.status.value_or(etcd::Status()).downgrade_target);
  return target;
}

std::string Survey::faults(etcd::Id except) const {
  Strings lines;
  for (const auto& health : members) {
    if (health.is_voter() && !health.is_healthy() && health.member.id != except)
      lines.push_back(health.member.label() + " (" + health.fault + ")");
  }
  return text::join(lines, ", ");
}

Survey with_versions(Survey survey, const etcd::Client& client, const net::Tls& peer_tls) {
  const auto& network = client.network();
  std::vector<Clock::Task> tasks;
  for (auto& health : survey.members) {
    if (!health.may_be_alive()) continue;
    tasks.emplace_back([&] {
      if (health.status) health.data = etcd::versions_at(network, health.endpoint, client.tls());
      for (const auto& url : health.member.peer_urls) {
        if (!health.data.cluster && !url.is_unix()) health.data = etcd::versions_at(network, url, peer_tls);
      }
    });
  }
  survey.is_downgrading = survey.downgrade_target().has_value();
  // etcd 3.5 tells of a downgrade only on its peer port.
  const auto is_newer = [](const MemberHealth& each) { return each.version() >= flags::Version{6}; };
  const auto* voter = first_where(survey.members, [](const MemberHealth& each) {
    return each.votes() && each.version() >= flags::Version{5} && !each.member.peer_urls.empty();
  });
  if (voter != nullptr && std::ranges::none_of(survey.members, is_newer)) {
    tasks.emplace_back([&] {
      survey.is_downgrading = etcd::is_downgrade_enabled(network, voter->member.peer_urls.front(), peer_tls).is_yes();
    });
  }
  network.clock.run_together(tasks);
  return survey;
}

Survey take_survey(etcd::Client& client, const Leads& leads, Duration patience) {
  auto& clock = client.network().clock;
  for (const Deadline deadline(clock, patience);; clock.pause(100ms)) {
    auto survey = survey_once(client, leads);
    const bool may_be_electing = survey.is_confirmed() ? survey.leader() == nullptr
                                                       : survey.source == ListSource::member &&
                                                             (!survey.failure || survey.failure->is_passing());
    if (!may_be_electing || deadline.has_passed()) return survey;
  }
}

}  // namespace etcdboot::cluster
