#include "phases/views/copies.hpp"

#include <set>

#include "lib/config/read.hpp"

namespace etcdboot::phases {
namespace {

// Most former members are gone for good, and each look waits for them.
constexpr auto time_for_former_members = 1s;

std::set<etcd::Id> ids_in(const std::vector<etcd::Member>& members) {
  std::set<etcd::Id> ids;
  for (const auto& member : members) ids.insert(member.id);
  return ids;
}

RunningCopy observe_running_copy(const World& world, const std::vector<etcd::PeerAnswer>& answers,
                                 const net::Tls& tls) {
  const auto& list = answers.front().list;
  RunningCopy running{{.history = {{list.cluster_id}}, .members = list.members}};
  for (const auto& answer : answers) running.urls.push_back(answer.url);
  // Members that have answered come first. The others may be gone, or serve another copy.
  auto endpoints = etcd::client_urls_in(answers);
  endpoints.resize(std::min(endpoints.size(), answers.size()));
  etcd::Client client(world.network(), endpoints, tls, list.cluster_id);
  ask_about_copy(client, running.copy);
  const auto voters = std::ranges::count(list.members, false, &etcd::Member::is_learner);
  // A member may have been asked under its slot's name and at its address.
  const auto members = world.resolver.resolve_hosts({running.urls}).distinct_peers(running.urls);
  running.short_of_majority = cluster::Survey::majority(static_cast<int>(voters)) - static_cast<int>(members.size());
  if (running.short_of_majority <= 0) running.copy.live_at = world.clock.now();
  return running;
}

// A member that has joined by the member list has the records only in its config.
net::Urls srv_targets(const World& world, const NodeView& node) {
  if (!node.member) return {};
  auto settings = node.member->settings();
  for (const auto& stored : config::read_saved(node.state.stored_config, layers::stored_source).clusters) {
    for (const auto& arg : stored.etcd.args)
      settings.flags.try_emplace(arg.name, flags::Setting{arg.name, arg.value, arg.value});
  }
  return look_up_srv(world, settings).targets;
}

}  // namespace

void ask_about_copy(etcd::Client& client, cluster::Copy& copy) {
  try {
    const auto status = client.status();
    copy.revision = status.revision;
    copy.history = cluster::read_history(client, status.cluster_id);
    client.get("health");
    // The status has no leader if it was given during an election.
    copy.live_at = client.network().clock.now();
    copy.leader = status.leader;
  } catch (const etcd::Failure& failure) {
    client.network().events.detail(failure.what());
  }
}

std::vector<RunningCopy> observe_running_copies(const World& world, const std::vector<etcd::PeerAnswer>& answers,
                                                const net::Tls& client_tls) {
  std::map<std::pair<etcd::Id, std::set<etcd::Id>>, std::vector<etcd::PeerAnswer>> alike;
  for (const auto& answer : answers) {
    if (answer.list.cluster_id != 0) alike[{answer.list.cluster_id, ids_in(answer.list.members)}].push_back(answer);
  }
  std::vector<RunningCopy> copies;
  for (const auto& each : alike) copies.push_back(observe_running_copy(world, each.second, client_tls));
  return copies;
}

CopiesView observe_copies(const World& world, const NodeView& node, const ClusterAccess& access,
                          const cluster::Survey& survey) {
  if (survey.cluster_id == 0) return {};
  const bool is_own = node.identity.cluster_id == survey.cluster_id;
  const auto* asked = survey.find(node.identity.member_id);
  if (asked == nullptr || !asked->status) asked = survey.leader();
  CopiesView view{{.history = is_own ? node.history() : cluster::History{{survey.cluster_id}},
                   .live_at = survey.majority_may_live ? world.clock.now() : node.last_seen.time,
                   .members = survey.list().members}};
  auto client = access.client.at(asked != nullptr ? net::Urls{asked->endpoint} : net::Urls());
  if (asked != nullptr) ask_about_copy(client, view.own);
  view.own.history = node.with_parents(view.own.history);

  net::Urls agreeing;
  auto expected = srv_targets(world, node);
  for (const auto& health : survey.members) {
    const bool agrees = asked != nullptr && health.is_healthy() && health.status->leader == asked->status->leader;
    append(agrees ? agreeing : expected, health.member.peer_urls);
  }
  net::Urls places;
  for (const auto& urls : {expected, node.state.peer_urls, view.own.history.former_urls()}) {
    for (const auto& url : urls) {
      if (!contains(agreeing, url)) add_once(places, url);
    }
  }
  auto answers = etcd::ask_peers(world.network(), places, access.leads.peer_tls, time_for_former_members);
  std::erase_if(answers, [&](const etcd::PeerAnswer& answer) {
    return answer.list.cluster_id == survey.cluster_id && ids_in(answer.list.members) == ids_in(view.own.members);
  });
  view.others = observe_running_copies(world, answers, access.client.tls());
  for (auto& other : view.others)
    other.is_in_the_way = std::ranges::find_first_of(other.urls, expected) != other.urls.end();

  // Two leaders mean two clusters only if this cluster's has led both before and after the other was asked.
  if (!view.others.empty() && view.own.leader != 0) {
    cluster::Copy again;
    ask_about_copy(client, again);
    if (again.leader != view.own.leader) view.own.leader = 0;
  }
  return view;
}

}  // namespace etcdboot::phases
