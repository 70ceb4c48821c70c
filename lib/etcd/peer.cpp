#include "lib/etcd/peer.hpp"

#include <array>

#include "lib/doc/json.hpp"

namespace etcdboot::etcd {
namespace {

constexpr const char* announcement_header = "x-etcdboot";
// The words in the header, in the order of `Announcement::Kind`.
constexpr std::array announcement_words{"none", "empty", "recovering", "yielding", "resuming"};

Announcement read_announcement(const std::string& header) {
  const auto parts = text::cut(header, " ");
  const auto* word = std::find(announcement_words.begin(), announcement_words.end(), parts.before);
  if (word == announcement_words.end()) return {};
  return {static_cast<Announcement::Kind>(word - announcement_words.begin()), parse_id(parts.after)};
}

std::optional<Duration> clock_ahead_in(net::Response& response, std::time_t asked, std::time_t answered) {
  const auto date = text::parse_time(response.headers["date"], "%a, %d %b %Y %H:%M:%S GMT");
  if (!date) return std::nullopt;
  return from_seconds(*date - std::clamp(*date, asked, std::max(asked, answered)));
}

}  // namespace

net::Response Announcement::to_reply() const {
  // etcd retries after a 503. It takes a 403 or 410 to mean that it has been removed.
  return {503,
          "",
          {{announcement_header, announcement_words.at(static_cast<std::size_t>(kind)) + (" " + to_string(member))}}};
}

PeerAnswer ask_peer(const net::Network& network, const net::Url& url, const net::Tls& tls, Duration limit) {
  PeerAnswer answer{url};
  if (url.is_unix()) return {url, "it is a socket on another host"};
  try {
    net::Request request{url.str() + "/members", limit};
    request.wants_certificate = true;
    const auto asked = network.clock.now();
    auto response = network.transport.client(tls)->send(request);
    answer.clock_ahead = clock_ahead_in(response, asked, network.clock.now()).value_or(0s);
    answer.certificate = std::move(response.certificate);
    answer.announcement = read_announcement(response.headers[announcement_header]);
    const auto json = doc::parse_json(response.body).value_or(doc::Value());
    if (response.status != 200 || !json.is_list()) {
      answer.fault = answer.announcement.kind == Announcement::Kind::none
                         ? "it is not etcd's peer port"
                         : "etcdboot is at work there, and no etcd runs";
      return answer;
    }
    answer.list.cluster_id = parse_id(response.headers["x-etcd-cluster-id"]);
    for (const auto& item : json.items()) answer.list.members.push_back(Member::from_json(item));
  } catch (const net::TransportError& error) {
    answer.fault = error.what();
    answer.is_refusal = error.kind() == net::TransportError::Kind::certificate;
    answer.is_hidden = error.kind() != net::TransportError::Kind::not_sent;
  }
  return answer;
}

std::vector<PeerAnswer> ask_peers(const net::Network& network, const net::Urls& urls, const net::Tls& tls,
                                  Duration limit) {
  std::vector<PeerAnswer> answers;
  for (const auto& url : urls) {
    if (!url.is_unix()) answers.push_back({url});
  }
  std::vector<Clock::Task> tasks;
  for (auto& answer : answers) tasks.emplace_back([&] { answer = ask_peer(network, answer.url, tls, limit); });
  network.clock.run_together(tasks);
  return answers;
}

std::vector<ClockReading> read_clocks(const net::Network& network, const std::vector<PeerAnswer>& answers,
                                      const net::Urls& client_urls, const net::Tls& client_tls) {
  std::vector<ClockReading> clocks;
  for (const auto& each : answers) {
    if (each.fault.empty()) clocks.push_back({each.url.host, each.clock_ahead});
  }
  if (!clocks.empty()) return clocks;
  std::vector<std::optional<Duration>> ahead(client_urls.size());
  std::vector<Clock::Task> tasks;
  for (std::size_t i = 0; i < client_urls.size(); ++i) {
    tasks.emplace_back([&, i] {
      try {
        const auto asked = network.clock.now();
        auto response = network.transport.client(client_tls)->send({client_urls[i].str() + "/version", 2s});
        ahead[i] = clock_ahead_in(response, asked, network.clock.now());
      } catch (const net::TransportError&) {
        ahead[i] = std::nullopt;
      }
    });
  }
  network.clock.run_together(tasks);
  for (std::size_t i = 0; i < client_urls.size(); ++i) {
    if (const auto span = ahead[i]) clocks.push_back({client_urls[i].host, *span});
  }
  return clocks;
}

net::Urls client_urls_in(const std::vector<PeerAnswer>& answers) {
  net::Urls urls;
  for (const bool must_have_answered : {true, false}) {
    for (const auto& answer : answers) {
      for (const auto& member : answer.list.members) {
        const auto is_its = [&](const net::Url& url) { return net::same_host(url.host, answer.url.host); };
        const bool has_answered =
            first_where(member.peer_urls, is_its) != nullptr || first_where(member.client_urls, is_its) != nullptr;
        if (member.is_learner || member.peer_urls.empty() || (must_have_answered && !has_answered)) continue;
        for (const auto& url : member.client_urls)
          add_once(urls, url.is_loopback() ? net::Url{url.scheme, member.peer_urls.front().host, url.port} : url);
      }
    }
  }
  return urls;
}

Fact is_in_quorum(const net::Network& network, const net::Url& url, const net::Tls& tls) {
  const auto answer = is_downgrade_enabled(network, url, tls);
  return answer.is_unknown() ? answer : Fact::known(true);
}

Fact is_downgrade_enabled(const net::Network& network, const net::Url& url, const net::Tls& tls) {
  try {
    const auto reply = network.transport.client(tls)->send({url.str() + "/downgrade/enabled", 2s});
    return reply.status == 200 ? Fact::known(text::trim(reply.body) == "true")
                               : Fact::unknown("HTTP status " + std::to_string(reply.status));
  } catch (const net::TransportError& error) {
    return Fact::unknown(error.what());
  }
}

DataVersions versions_at(const net::Network& network, const net::Url& url, const net::Tls& tls) {
  try {
    const auto reply = network.transport.client(tls)->send({url.str() + "/version", 2s});
    const auto json = doc::parse_json(reply.body).value_or(doc::Value());
    return {flags::Version::of_cluster(json["etcdcluster"].str()), flags::Version::of_cluster(json["storage"].str())};
  } catch (const net::TransportError&) {
    return {};
  }
}

std::optional<std::uint64_t> revision_of_peer(const net::Network& network, const net::Url& url, const net::Tls& tls) {
  try {
    const auto reply = network.transport.client(tls)->send(
        {.url = url.str() + "/members/hashkv", .timeout = 30s, .method = "GET", .body = "{}"});
    const auto revision = doc::parse_json(reply.body).value_or(doc::Value())["header"]["revision"].number();
    return revision != 0 ? std::optional(revision) : std::nullopt;
  } catch (const net::TransportError&) {
    return std::nullopt;
  }
}

}  // namespace etcdboot::etcd
