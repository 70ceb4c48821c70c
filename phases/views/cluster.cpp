#include "phases/views/cluster.hpp"

namespace etcdboot::phases {
namespace {

etcd::MemberList members_on_disk(const World& world, const NodeView& node) {
  if (!node.data.has_database) return {node.identity.cluster_id, {}};
  auto members = etcd::read_stored_members(world.files, node::Data(world.files, *node.member).database());
  // etcd 3.5 keeps no names or client URLs in its database. The other members likely serve as this one does.
  for (auto& member : members) {
    member.is_learner = false;  // Nor does etcd 3.5 note a promotion there, so any member may vote.
    if (member.id == node.identity.member_id) member.name = node.member->name();
    if (member.has_started() || member.peer_urls.empty()) continue;
    for (const auto& own : node.member->client_urls())
      add_once(member.client_urls, {own.scheme, member.peer_urls.front().host, own.port});
  }
  return {node.identity.cluster_id, std::move(members)};
}

cluster::Leads leads_of(const World& world, const NodeView& node, const net::Tls& peer_tls) {
  cluster::Leads leads{peer_tls, node.member ? node.member->peer_urls() : net::Urls(), members_on_disk(world, node)};
  const auto add = [&](const net::Urls& urls) {
    for (const auto& url : urls) add_once(leads.peer_urls, url);
  };
  add(node.state.peer_urls);
  // The cluster may have grown since the state was saved.
  if (node.identity.member_id != 0 && !node.data.has_database) {
    add(node.last_seen.others);
    add(node.history().former_urls());
  }
  for (const auto& member : leads.remembered.members) add(member.peer_urls);
  for (const auto& peer : node.member ? node.member->peers() : std::vector<flags::Peer>()) add(peer.urls);
  return leads;
}

Credentials with_given(Credentials own, const net::Tls& given) {
  auto& client = own.client;
  if (!given.authority.empty()) client.authority = given.authority;
  if (!given.certificate.empty()) client = {client.authority, given.certificate, given.key, true, client.revoked};
  if (own.peer.certificate.empty()) own.peer = client;
  return own;
}

}  // namespace

ClusterAccess access_cluster(const World& world, const NodeView& node, const net::Urls& endpoints) {
  auto known = endpoints;
  if (endpoints.empty()) {
    if (node.state.endpoints.empty() || node.member) known = node.require_member().local_endpoints();
    append(known, node.state.endpoints);
  }
  auto credentials = credentials_for(world, node.certificates, node.member);
  if (node.client) credentials = with_given(credentials, *node.client);
  if (credentials.client.authority.empty() && !node.client &&
      first_where(known, [](const net::Url& url) { return url.is_secure(); }) != nullptr) {
    throw ca_is_missing(node);
  }
  if (!endpoints.empty()) return {{world.network(), known, credentials.client}, {credentials.peer}};
  return {{world.network(), known, credentials.client, node.identity.cluster_id},
          leads_of(world, node, credentials.peer)};
}

etcd::Client own_client(const World& world, const member::Spec& member) {
  return {world.network(), member.local_endpoints(), credentials_of(world, member).client};
}

ReadingMember choose_reading_member(const etcd::Client& client, const cluster::Survey& survey, etcd::Id own) {
  auto healthy = survey.only_healthy();
  std::ranges::stable_sort(healthy.members, {}, [&](const cluster::MemberHealth& each) {
    return std::pair(each.is_leader(), each.member.id != own);
  });
  auto any = client.at(client.endpoints());
  any.use(healthy.endpoints());
  const auto revision = etcd::retrying(any, 3s, [&] { return any.get("health").read_at; });
  any.use({any.endpoints().front()});
  return {std::move(any), revision};
}

Findings check_holds_database(const World& world, const NodeView& node) {
  if (!node.installed || !node.data.is_open.is_no()) return {};
  const node::Data data(world.files, *node.installed);
  const auto serves_without_it = [&] {
    try {
      const auto id = own_client(world, *node.installed).status().member_id;
      return (id == node.state.member_id || id == node.identity.member_id) && data.process() == 0;
    } catch (const Error&) {
      world.cancellation.check();
      return false;
    }
  };
  // An etcd that is ending, or has just been defragmented, lets go of the file for a moment.
  if (poll_until(world.clock, 500ms, [&] { return !serves_without_it(); })) return {};
  return {{ProblemId::data_covered, data.directory(),
           "this node's etcd serves a database that is no longer " + data.database() +
               ", as when a volume is mounted over it; a restart would drop the writes that only this process has",
           "take the mount away, or move the folder back; until then etcd gives no sound snapshot. Or, to go on with "
           "what lies there now, " +
               std::string(node.installed->terms().how_to_stop) + " and run `etcdboot apply`"}};
}

NodeView as_its_process_is(const World& world, NodeView node) {
  node.data.is_open = Fact::known(true);
  if (node.state.member_id != 0) node.identity = {node.state.cluster_id, node.state.member_id};
  node.last_seen = node::load_last_seen(world.files, node.identity.cluster_id);
  return node;
}

const cluster::MemberHealth* find_own(const World& world, const NodeView& node, const cluster::Survey& survey) {
  if (node.identity.member_id != 0 || !node.member) return survey.find(node.identity.member_id);
  const auto own_urls = node.member->peer_urls();
  const auto names = world.resolver.resolve_hosts({own_urls, survey.peer_urls()});
  const cluster::MemberHealth* found = nullptr;
  std::string doubt;
  for (const auto& health : survey.members) {
    const auto same = names.same_peers(health.member.peer_urls, own_urls);
    if (same.is_yes()) found = &health;
    if (same.is_unknown()) doubt = same.cause();
  }
  if (found != nullptr || doubt.empty()) return found;
  throw Error(Exit::preflight, ProblemId::dns, "cannot tell which member is this node's: " + doubt,
              "run the command again when DNS answers");
}

std::string observe_exit_message(const World& world, NodeView& node, const cluster::Survey& survey) {
  const auto* own = survey.find(node.identity.member_id);
  if (!node.member || (own != nullptr && own->status)) return "";
  if (node.data.is_open.is_yes() && world.supervisor.status(*node.member).restarts > 0) {
    const node::Data data(world.files, *node.member);
    if (poll_until(world.clock, 1s, [&] { return data.process() == 0; })) node.data.is_open = Fact::known(false);
  }
  return node.data.is_open.is_no() ? world.supervisor.member().exit_message() : "";
}

std::map<etcd::Id, etcd::Metrics> observe_metrics(const etcd::Client& client, const cluster::Survey& survey) {
  std::map<etcd::Id, etcd::Metrics> metrics;
  std::vector<Clock::Task> tasks;
  for (const auto& health : survey.members) {
    if (health.status)
      tasks.emplace_back([&, own = &metrics[health.member.id]] { *own = client.at({health.endpoint}).metrics(); });
  }
  client.network().clock.run_together(tasks);
  return metrics;
}

net::SrvAnswer look_up_srv(const World& world, const flags::Settings& settings) {
  const auto domain = settings.get("discovery-srv");
  if (domain.empty()) return {};
  return world.resolver.look_up_peers(domain, flags::unsealed_srv_name(settings.get("discovery-srv-name")));
}

}  // namespace etcdboot::phases
