// Whether each listener can be bound, and each advertised URL reached.
#include <fmt/core.h>

#include "lib/flags/rules.hpp"

namespace etcdboot::flags {
namespace {

// The number is limited because overlaps are checked pair by pair.
constexpr std::size_t most_urls = 100;

struct Listener {
  std::string flag;
  net::Url url;
};

void check_bindable(const Rules& rules, const Listener& listener) {
  const auto& [flag, url] = listener;
  const auto& machine = rules.context.machine;
  if (url.is_unix() || url.is_loopback() || url.is_wildcard()) return;
  if (!url.ip()) {
    return rules.refuse(ProblemId::rule_u2, {flag},
                        fmt::format("{}: {} has a name for its host, and etcd binds addresses only", flag, url.str()),
                        "write {node.ip} in its place; names belong in the advertise flags");
  }
  if (url.scheme == "http" && flag != "listen-metrics-urls") {
    rules.warn({flag}, fmt::format("{}: {} is plain text, open to anyone who reaches it", flag, url.str()));
  }
  if (machine.has(*url.ip())) return;
  if (!machine.is_here)
    return rules.warn({flag}, fmt::format("{}: cannot tell from here whether the node has {}", flag, url.host));
  Strings own;
  for (const auto& subnet : machine.subnets) {
    if (subnet.address.is_routable()) own.push_back(subnet.address.str());
  }
  const auto fix = own.empty() ? "give this host an address" : "use one that it has: " + text::join(own, ", ");
  if (*url.ip() == machine.address) {
    return rules.diagnostics.refuse_by_rule(
        ProblemId::rule_u3, machine.address_origin,
        fmt::format("the node address {} is not on this host, so etcd cannot listen on it", url.host), fix);
  }
  rules.refuse(ProblemId::rule_u3, {flag},
               fmt::format("{}: {} is not an address of this host, so etcd cannot listen on it", flag, url.host), fix);
}

// etcd binds a socket's path for clients alone. On its other listeners it drops the path, and nobody finds them.
void check_socket_paths(const Rules& rules, const std::string& flag, const net::Urls& urls) {
  const auto* url = first_where(urls, [](const net::Url& each) { return each.is_socket_path(); });
  if (url == nullptr) return;
  const bool listens = flag.starts_with("listen-client");
  const auto what = fmt::format("{}: {} is a socket's path", flag, url->str());
  if (!listens && flag != "advertise-client-urls")
    return rules.refuse(ProblemId::rule_policy, {flag}, what + ", which etcd serves to clients alone",
                        "write an address and a port");
  const auto first = listens ? Version{5, 13} : Version{7, 0};
  if (rules.context.release && *rules.context.release < first) {
    rules.refuse(ProblemId::rule_u1, {flag}, what + ", which etcd takes there from " + first.str() + " on",
                 "remove that URL, or run a release that takes it");
  }
}

bool overlap(const Listener& a, const Listener& b) {
  if (a.url.port != b.url.port || a.url.is_unix() != b.url.is_unix()) return false;
  // etcd serves one client address in both plain text and TLS.
  if (a.flag == b.flag && a.flag.starts_with("listen-client") && a.url.host == b.url.host) return false;
  if (a.url.is_unix()) return a.url.host == b.url.host;
  return a.url.is_wildcard() || b.url.is_wildcard() || net::same_host(a.url.dialable().host, b.url.dialable().host);
}

// These releases start both servers from one variable, so plain connections usually reach the one for TLS.
void warn_of_shared_port(const Rules& rules) {
  const auto& release = rules.context.release;
  if (!release || *release >= Version{5, 8} || (release->minor == 4 && *release >= Version{4, 25})) return;
  const auto urls = rules.settings.urls("listen-client-urls");
  for (const auto& url : urls) {
    if (url.scheme != "http" || !contains(urls, net::Url{"https", url.host, url.port})) continue;
    rules.warn({"listen-client-urls"}, fmt::format("etcd {} turns plain gRPC clients away from {} while it serves TLS "
                                                   "there too; give https another port",
                                                   release->str(), url.host_port()));
  }
}

void check_advertised(const Rules& rules, const std::string& flag, const std::string& listen_flag) {
  const auto listeners = rules.settings.urls(listen_flag);
  for (const auto& url : rules.settings.urls(flag)) {
    const auto on_port = [&](const net::Url& each) { return each.port == url.port; };
    const bool port_known = first_where(listeners, on_port) != nullptr;
    const auto speaks = [&](const net::Url& each) {
      return each.scheme == url.scheme && (!port_known || on_port(each));
    };
    const auto is_remote = [](const net::Url& each) { return !each.is_loopback() && !each.is_unix(); };
    if (url.is_wildcard()) {
      rules.refuse(ProblemId::rule_u9, {flag},
                   fmt::format("{}: {} is a wildcard, which nobody can connect to", flag, url.str()),
                   "write {node.ip} in its place");
    } else if (!listeners.empty() && is_remote(url) && first_where(listeners, is_remote) == nullptr) {
      rules.warn({listen_flag},
                 fmt::format("{} is on loopback alone, so nothing answers at {}", listen_flag, url.str()));
    } else if (!listeners.empty() && first_where(listeners, speaks) == nullptr) {
      rules.refuse(
          ProblemId::rule_u9, {flag, listen_flag},
          fmt::format("{}: {} has a scheme that {} does not speak there", flag, url.str(), rules.shown(listen_flag)),
          "use the same scheme in both");
    }
  }
}

void warn_of_cluster_dns(const Rules& rules) {
  Strings hosts;
  const auto look = [&](const std::string& flag, const std::string& host) {
    auto name = text::lower(host);
    if (name.ends_with('.')) name.pop_back();
    const bool inside =
        name.ends_with(".svc") || text::has(name, ".svc.") || ("." + name).ends_with("." + rules.context.dns_domain);
    if (!inside || contains(hosts, name)) return;
    hosts.push_back(name);
    rules.warn({flag},
               fmt::format("{}: {} looks like a name in cluster DNS, which starts only after etcd; use an address "
                           "or a name that the host resolves",
                           flag, host));
  };
  for (const auto& flag : advertise_flags()) {
    for (const auto& url : rules.settings.urls(flag)) look(flag, url.host);
  }
  for (const auto& peer : parse_peers(rules.settings.get("initial-cluster"))) {
    for (const auto& url : peer.urls) look("initial-cluster", url.host);
  }
  look("discovery-srv", rules.settings.get("discovery-srv"));
}

}  // namespace

void check_urls(const Rules& rules) {
  auto lists = listen_flags();
  append(lists, advertise_flags());
  for (const auto& flag : lists) {
    check_socket_paths(rules, flag, rules.settings.urls(flag));
    if (rules.settings.urls(flag).size() <= most_urls) continue;
    return rules.refuse(ProblemId::rule_policy, {flag}, fmt::format("{} has more than {} URLs", flag, most_urls),
                        "listen on a wildcard");
  }
  for (const auto& peer : parse_peers(rules.settings.get("initial-cluster")))
    check_socket_paths(rules, "initial-cluster", peer.urls);
  std::vector<Listener> listeners;
  for (const auto& flag : listen_flags()) {
    for (const auto& url : rules.settings.urls(flag)) {
      const Listener listener{flag, url};
      check_bindable(rules, listener);
      if (url.is_wildcard() && url.scheme == "http" && flag != "listen-metrics-urls") {
        rules.warn({flag}, fmt::format("{}: {} is plain text, open to anyone who reaches this host", flag, url.str()));
      }
      if (const auto* other = first_where(listeners, [&](const Listener& each) { return overlap(each, listener); })) {
        rules.refuse(
            ProblemId::rule_u5, {flag, other->flag},
            fmt::format("{} in {} and {} in {} bind the same port", url.str(), flag, other->url.str(), other->flag),
            other->flag == flag ? "keep one; a wildcard covers every address, IPv4 and IPv6"
                                : "give one of them another port");
      }
      listeners.push_back(listener);
    }
  }
  check_advertised(rules, "advertise-client-urls", "listen-client-urls");
  check_advertised(rules, "initial-advertise-peer-urls", "listen-peer-urls");
  warn_of_shared_port(rules);
  warn_of_cluster_dns(rules);
}

}  // namespace etcdboot::flags
