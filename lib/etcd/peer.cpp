#include "lib/etcd/peer.hpp"

#include <future>

#include "lib/doc/json.hpp"

namespace etcdboot::etcd {
namespace {

PeerAnswer ask_peer(const net::Url& url, const net::Tls& tls) {
  PeerAnswer answer{url};
  try {
    auto response = net::Http(tls).send({url.str() + "/members", 3s});
    const auto json = doc::parse_json(response.body).value_or(doc::Value());
    if (response.status != 200 || !json.is_list()) return {url, "it is not etcd's peer port"};
    answer.list.cluster_id = text::parse_unsigned(response.headers["x-etcd-cluster-id"], 16).value_or(0);
    for (const auto& item : json.items()) answer.list.members.push_back(Member::from_json(item));
  } catch (const net::TransportError& error) {
    answer.fault = error.what();
    answer.is_refusal = error.kind() == net::TransportError::Kind::certificate;
  }
  return answer;
}

}  // namespace

std::vector<PeerAnswer> ask_peers(const net::Urls& urls, const net::Tls& tls) {
  std::vector<std::future<PeerAnswer>> pending;
  for (const auto& url : urls) {
    if (!url.is_unix()) pending.push_back(std::async(std::launch::async, ask_peer, url, tls));
  }
  std::vector<PeerAnswer> answers;
  answers.reserve(pending.size());
  for (auto& each : pending) answers.push_back(each.get());
  return answers;
}

}  // namespace etcdboot::etcd
