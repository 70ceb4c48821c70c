#include "lib/net/dns.hpp"

#include <arpa/nameser.h>
#include <fmt/core.h>
#include <netdb.h>
#include <resolv.h>

#include <future>
#include <thread>

#include "lib/diag/clock.hpp"

namespace etcdboot::net {
namespace {

constexpr auto resolver_patience = 2500ms;
constexpr const char* no_answer = "the resolver does not answer";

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
    return {{}, text::lower(gai_strerror(code)), code != EAI_NONAME && code != EAI_NODATA && code != EAI_ADDRFAMILY};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  Resolved result;
  for (const auto* each = first; each != nullptr; each = each->ai_next) {
    if (const auto ip = Ip::from_socket_address(each->ai_addr)) add_once(result.addresses, *ip);
  }
  return result;
}

SrvAnswer ask_for_srv(const std::string& name, const std::string& scheme) {
  std::string reply(NS_MAXMSG, '\0');
  const int size =
      res_search(name.c_str(), ns_c_in, ns_t_srv, reinterpret_cast<unsigned char*>(reply.data()), NS_MAXMSG);
  if (size >= 0) return {parse_srv_reply(std::string_view(reply).substr(0, static_cast<std::size_t>(size)), scheme)};
  return {{}, h_errno == HOST_NOT_FOUND || h_errno == NO_DATA ? "" : no_answer};
}

class RealResolver : public Resolver {
 public:
  Names look_up(const Strings& names) override {
    std::map<std::string, std::future<Resolved>> pending;
    for (const auto& name : names) pending[name] = in_background([name] { return ask_for_addresses(name); });
    const Deadline deadline(real_clock(), resolver_patience);
    Names result;
    for (auto& [name, answer] : pending) {
      const bool is_ready = answer.wait_for(deadline.left()) == std::future_status::ready;
      result.answers[name] = is_ready ? answer.get() : Resolved{{}, no_answer, true};
    }
    return result;
  }

  SrvAnswer look_up_peers(const std::string& domain, const std::string& service_name) override {
    const auto ask = [&](const char* service, const char* scheme) {
      const auto name = fmt::format("_{}{}{}._tcp.{}", service, service_name.empty() ? "" : "-", service_name, domain);
      return in_background([name, scheme] { return ask_for_srv(name, scheme); });
    };
    std::array pending{ask("etcd-server-ssl", "https"), ask("etcd-server", "http")};
    const Deadline deadline(real_clock(), resolver_patience);
    SrvAnswer peers;
    for (auto& each : pending) {
      // etcd merges both sets of records, so one answer without the other is useless.
      if (each.wait_for(deadline.left()) != std::future_status::ready) return {{}, no_answer};
      auto answer = each.get();
      if (!answer.fault.empty()) return answer;
      append(peers.targets, answer.targets);
    }
    return peers;
  }
};

}  // namespace

Resolver& real_resolver() {
  static RealResolver instance;
  return instance;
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

}  // namespace etcdboot::net
