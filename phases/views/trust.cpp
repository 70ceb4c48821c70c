#include "phases/views/trust.hpp"

#include "lib/etcd/peer.hpp"

namespace etcdboot::phases {
namespace {

struct Handshake {
  std::size_t member;
  net::Url url;
  bool is_peer_port;
  Fact is_accepted = {};
  std::string fault = {};
};

// Only the member's word counts, and its own certificate may have expired. Nothing secret is sent.
net::Tls tls_with(const pki::Pair& pair) { return {"", pair.certificate, pair.key, false}; }

void try_peer_port(const World& world, const net::Tls& tls, Handshake& handshake) {
  const auto answer = etcd::ask_peer(world.network(), handshake.url, tls);
  handshake.fault = handshake.url.str() + ": " + answer.fault;
  if (answer.fault.empty() || answer.is_refusal) handshake.is_accepted = Fact::known(!answer.is_refusal);
}

void try_client_port(const World& world, const net::Tls& tls, Handshake& handshake) {
  try {
    etcd::Client(world.network(), {handshake.url}, tls).status();
    handshake.is_accepted = Fact::known(true);
  } catch (const etcd::Failure& failure) {
    const auto cause = failure.cause();
    handshake.fault = failure.brief();
    if (cause != etcd::Cause::unreachable && cause != etcd::Cause::unknown_outcome)
      handshake.is_accepted = Fact::known(cause != etcd::Cause::certificate);
  }
}

// The members, each with its client ports as this host reaches them.
std::vector<etcd::Member> members_to_ask(const NodeView& node, const cluster::Survey& survey) {
  std::vector<etcd::Member> members;
  for (const auto& health : survey.members) {
    const bool is_own = node.member && ((health.member.id != 0 && health.member.id == node.identity.member_id) ||
                                        net::same_urls(health.member.peer_urls, node.member->peer_urls()));
    if (is_own) continue;
    auto& member = members.emplace_back(health.member);
    // Another node's loopback URL would lead to this node's member.
    std::erase_if(member.client_urls, [](const net::Url& url) { return url.is_loopback(); });
    if (health.status) member.client_urls = {health.endpoint};
  }
  if (node.member && !node.is_expected && !node.data.is_open.is_no())
    members.push_back({0, node.member->name(), node.member->peer_urls(), node.member->local_endpoints()});
  return members;
}

}  // namespace

std::vector<MemberTrust> observe_trust(const World& world, const NodeView& node, const cluster::Survey& survey,
                                       const pki::Pair& client, const pki::Pair& peer) {
  return observe_trust(world, node, survey, {.client = tls_with(client), .peer = tls_with(peer)});
}

std::vector<MemberTrust> observe_trust(const World& world, const NodeView& node, const cluster::Survey& survey,
                                       const Credentials& credentials) {
  const auto& client = credentials.client;
  const auto& peer = credentials.peer;
  std::vector<MemberTrust> views;
  std::vector<Handshake> handshakes;
  for (const auto& member : members_to_ask(node, survey)) {
    const auto before = handshakes.size();
    for (const auto& url : peer.certificate.empty() ? net::Urls() : member.peer_urls) {
      if (url.scheme == "https") handshakes.push_back({views.size(), url, true});
    }
    for (const auto& url : client.certificate.empty() ? net::Urls() : member.client_urls) {
      if (url.scheme == "https") handshakes.push_back({views.size(), url, false});
    }
    if (handshakes.size() > before) {
      views.push_back({member.name_or_host()});
    } else if (!client.certificate.empty() && member.client_urls.empty()) {
      views.push_back({member.name_or_host(), Fact(), "it has no client port that this host can reach"});
    }
  }
  std::vector<Clock::Task> tasks;
  for (auto& each : handshakes) {
    tasks.emplace_back(
        [&] { each.is_peer_port ? try_peer_port(world, peer, each) : try_client_port(world, client, each); });
  }
  world.clock.run_together(tasks);
  // One process has read the CA for all of its ports, so one answer stands for those that are silent.
  for (const auto& each : handshakes) {
    auto& view = views.at(each.member);
    if (view.accepts.is_no() || (view.accepts.is_yes() && each.is_accepted.is_unknown())) continue;
    view.accepts = each.is_accepted;
    view.fault = each.fault;
  }
  return views;
}

Strings observe_shown(const World& world, const cluster::MemberHealth& health, const Credentials& credentials) {
  auto answers = etcd::ask_peers(world.network(), health.member.peer_urls, credentials.peer);
  if (health.status) answers.push_back(etcd::ask_peer(world.network(), health.endpoint, credentials.client));
  Strings shown;
  for (const auto& answer : answers) {
    if (!answer.certificate.empty()) shown.push_back(pki::certificates_only(answer.certificate));
  }
  return shown;
}

}  // namespace etcdboot::phases
