#include "lib/net/dns.hpp"

#include <arpa/nameser.h>
#include <fmt/core.h>
#include <netdb.h>
#include <resolv.h>

#include <future>
#include <thread>

#include "lib/diag/interrupt.hpp"

namespace etcdboot::net {
namespace {

constexpr auto resolver_patience = 2500ms;

// The resolver has no deadline of its own, so it runs in a thread that can be left behind.
template <class Work>
auto in_background(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

Resolved ask_for_addresses(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0)
    return {{}, text::lower(gai_strerror(code))};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  Resolved result;
  for (const auto* each = first; each != nullptr; each = each->ai_next) {
    if (const auto ip = Ip::from_socket_address(each->ai_addr)) add_once(result.addresses, *ip);
  }
  return result;
}

Urls ask_for_srv(const std::string& name, const std::string& scheme) {
  std::string reply(NS_MAXMSG, '\0');
  const int size =
      res_search(name.c_str(), ns_c_in, ns_t_srv, reinterpret_cast<unsigned char*>(reply.data()), NS_MAXMSG);
  return parse_srv_reply(std::string_view(reply).substr(0, static_cast<std::size_t>(std::max(size, 0))), scheme);
}

}  // namespace

std::map<std::string, Resolved> resolve_all(const Strings& hosts) {
  std::map<std::string, Resolved> results;
  std::map<std::string, std::future<Resolved>> pending;
  for (const auto& host : text::distinct(hosts)) {
    if (const auto ip = Ip::parse(host)) {
      results[host] = {{*ip}, ""};
    } else {
      pending[host] = in_background([host] { return ask_for_addresses(host); });
    }
  }
  const Deadline deadline(resolver_patience);
  for (auto& [host, answer] : pending) {
    results[host] = answer.wait_for(deadline.left()) == std::future_status::ready
                        ? answer.get()
                        : Resolved{{}, "the resolver does not answer"};
  }
  return results;
}

Resolved resolve(const std::string& host) { return resolve_all({host})[host]; }

bool same_peers(const Urls& a, const Urls& b) {
  if (a.size() != b.size() || same_urls(a, b)) return a.size() == b.size();
  Strings hosts;
  for (const auto* urls : {&a, &b}) {
    for (const auto& url : *urls) hosts.push_back(url.host);
  }
  auto resolved = resolve_all(hosts);
  auto unmatched = b;
  for (const auto& url : a) {
    const auto twin = std::find_if(unmatched.begin(), unmatched.end(), [&](const Url& other) {
      return url == other ||
             (url.scheme == other.scheme && url.port == other.port && resolved[url.host].meets(resolved[other.host]));
    });
    if (twin == unmatched.end()) return false;
    unmatched.erase(twin);
  }
  return true;
}

Urls parse_srv_reply(std::string_view reply, const std::string& scheme) {
  ns_msg message{};
  if (reply.empty() ||
      ns_initparse(reinterpret_cast<const unsigned char*>(reply.data()), static_cast<int>(reply.size()), &message) != 0)
    return {};
  Urls targets;
  for (int i = 0; i < ns_msg_count(message, ns_s_an); ++i) {
    ns_rr record{};
    if (ns_parserr(&message, ns_s_an, i, &record) != 0) return {};
    // Priority, weight and port, two bytes each, and then the target.
    if (ns_rr_type(record) != ns_t_srv || ns_rr_rdlen(record) < 7) continue;
    const auto* data = ns_rr_rdata(record);
    std::array<char, NS_MAXDNAME> name{};
    if (dn_expand(ns_msg_base(message), ns_msg_end(message), data + 6, name.data(), name.size()) < 0) return {};
    if (is_host_name(name.data()))
      add_once(targets, {scheme, name.data(), static_cast<std::uint16_t>(data[4] << 8U | data[5])});
  }
  std::sort(targets.begin(), targets.end(), [](const Url& a, const Url& b) { return a.str() < b.str(); });
  return targets;
}

Urls look_up_peers(const std::string& domain, const std::string& service_name) {
  const auto ask = [&](const char* service, const char* scheme) {
    const auto name = fmt::format("_{}{}{}._tcp.{}", service, service_name.empty() ? "" : "-", service_name, domain);
    return in_background([name, scheme] { return ask_for_srv(name, scheme); });
  };
  std::array answers{ask("etcd-server-ssl", "https"), ask("etcd-server", "http")};
  const Deadline deadline(resolver_patience);
  Urls peers;
  for (auto& answer : answers) {
    if (answer.wait_for(deadline.left()) == std::future_status::ready) append(peers, answer.get());
  }
  return peers;
}

}  // namespace etcdboot::net
