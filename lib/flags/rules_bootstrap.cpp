// Whether the member can find its cluster.
#include <fmt/core.h>

#include <set>

#include "lib/flags/rules.hpp"
#include "lib/flags/table.hpp"

namespace etcdboot::flags {
namespace {

const char* const list_flag = "initial-cluster";
const char* const state_flag = "initial-cluster-state";
const char* const peer_flag = "initial-advertise-peer-urls";

// etcd compares peer URLs after resolving them, so any name but localhost may stand for any host. Preflight looks them
// up.
bool may_be_same(const net::Url& a, const net::Url& b) {
  const bool may_meet = (!a.ip() || !b.ip()) && (a.is_loopback() == b.is_loopback() || (!a.ip() && !a.is_loopback()) ||
                                                 (!b.ip() && !b.is_loopback()));
  return a == b || (a.scheme == b.scheme && a.port == b.port && may_meet);
}

bool may_all_be_same(net::Urls left, const net::Urls& right) {
  net::Urls unmatched;
  for (const auto& url : right) {
    if (std::erase(left, url) == 0) unmatched.push_back(url);
  }
  const auto has_twin = [&](const net::Url& url) {
    return first_where(left, [&](const net::Url& other) { return may_be_same(url, other); }) != nullptr;
  };
  return left.size() == unmatched.size() && std::all_of(unmatched.begin(), unmatched.end(), has_twin);
}

bool check_list_syntax(const Rules& rules) {
  bool sound = true;
  std::set<std::string> seen;
  for (const auto& item : text::split(rules.settings.get(list_flag), ',')) {
    const auto pair = text::cut(item, "=");
    auto fault = net::url_fault(pair.after);
    if (!pair.found || pair.before.empty())
      fault = {"is not NAME=URL", "write each member as in cp1=https://192.0.2.1:2380"};
    if (fault) {
      rules.refuse(ProblemId::rule_u1, {list_flag},
                   fmt::format("initial-cluster: {} {}", text::quote(item), fault->reason), fault->fix);
    } else if (!seen.insert(text::lower(pair.after)).second) {
      rules.refuse(ProblemId::rule_b9, {list_flag}, "initial-cluster has " + pair.after + " twice",
                   "give each member its own URL");
    }
    sound = sound && !fault;
  }
  return sound;
}

void check_list(const Rules& rules) {
  const auto& settings = rules.settings;
  const auto own_urls = settings.urls(peer_flag);
  const auto* list = settings.find(list_flag);
  // Any fault in a default list comes from the flags that it is derived from, which are checked by themselves.
  if (list->opaque || list->scope == Scope::defaults || !check_list_syntax(rules)) return;
  const auto name = settings.get("name", "default");
  const auto peers = parse_peers(list->effective);
  const auto* self = first_where(peers, [&](const Peer& peer) { return peer.name == name; });
  if (self == nullptr) {
    return rules.refuse(
        ProblemId::rule_b7, {list_flag, "name"},
        fmt::format("this member's name, {}, is not in {}", name, list->shown()),
        "add it there, or set the node's name (nodeRegistration.name or --node-name) to one in the list");
  }
  if (!own_urls.empty() && own_urls.size() <= 100 && !may_all_be_same(own_urls, self->urls)) {
    rules.refuse(ProblemId::rule_b8, {list_flag, peer_flag},
                 fmt::format("initial-cluster gives {} the URL {}, but it advertises {}", name,
                             net::comma_list(self->urls), settings.get(peer_flag)),
                 "make initial-cluster and initial-advertise-peer-urls agree");
  }
  const auto& membership = rules.context.membership;
  if (membership.stage != Stage::join || !membership.is_live) return;
  net::Urls listed;
  auto live = self->urls;
  for (const auto& peer : peers) append(listed, peer.urls);
  for (const auto& peer : membership.peers) append(live, peer.urls);
  if (!may_all_be_same(listed, live)) {
    rules.refuse(ProblemId::rule_b10, {list_flag}, list->shown() + " is not the members plus this node",
                 "remove it; join reads the member list");
  }
}

void check_state(const Rules& rules) {
  const auto& settings = rules.settings;
  const bool existing = settings.get(state_flag, "new") == "existing";
  const auto stage = rules.context.membership.stage;
  if (stage == Stage::join && !existing) {
    rules.refuse(ProblemId::rule_b12, {state_flag}, rules.shown(state_flag) + " would found a second cluster",
                 "remove it; join sets it");
  }
  if (!existing) return;
  for (const auto* flag : {"discovery", "discovery-endpoints"}) {
    if (settings.has(flag))
      rules.refuse(ProblemId::rule_b6, {flag, state_flag},
                   fmt::format("{} can only found a cluster, not join one", flag), "remove it");
  }
  const auto* list = settings.find(list_flag);
  const bool has_peers = settings.has("discovery-srv") || settings.has("discovery") ||
                         settings.has("discovery-endpoints") ||
                         (list != nullptr && (list->opaque || parse_peers(list->effective).size() > 1));
  if (stage == Stage::found && !has_peers) {
    rules.refuse(ProblemId::rule_b11, {state_flag}, "initial-cluster-state=existing names no other member to join",
                 "remove it to found a cluster, or use `etcdboot join`");
  }
}

void check_discovery(const Rules& rules) {
  const auto& settings = rules.settings;
  const auto is_set = [&](const std::string& flag) { return settings.has(flag); };
  if (std::none_of(bootstrap_flags().begin(), bootstrap_flags().end(), is_set)) {
    if (rules.context.membership.stage == Stage::join) {
      rules.refuse(ProblemId::rule_b11, {list_flag}, "initial-cluster is removed, so the joiner knows no member",
                   "leave it out; join sets it");
    } else if (is_set("discovery-srv-name")) {
      rules.refuse(ProblemId::rule_b3, {"discovery-srv-name"}, "discovery-srv-name has no discovery-srv",
                   "set discovery-srv, or remove it");
    }
  }
  if (is_set("discovery-token") != is_set("discovery-endpoints")) {
    rules.refuse(ProblemId::rule_b4, {"discovery-token", "discovery-endpoints"},
                 "discovery-token and discovery-endpoints need each other", "set both or neither");
  }
  if (contains(text::split(settings.get("discovery-endpoints"), ','), "")) {
    rules.refuse(ProblemId::rule_b4, {"discovery-endpoints"}, rules.shown("discovery-endpoints") + " has an empty item",
                 "remove the stray comma");
  }
  for (const auto* v3 : {"endpoints", "token", "cert", "key", "cacert", "user", "password"}) {
    const auto flag = std::string("discovery-") + v3;
    for (const auto* v2 : {"discovery", "discovery-proxy"}) {
      if (is_set(flag) && is_set(v2))
        rules.refuse(ProblemId::rule_b5, {flag, v2}, fmt::format("{} is for v2 discovery, and {} for v3", v2, flag),
                     "remove one");
    }
  }
  if (rules.since(6) && settings.get("discovery-fallback") == "proxy") {
    rules.refuse(ProblemId::rule_b5, {"discovery-fallback"}, "discovery-fallback=proxy was removed in etcd 3.6",
                 "write exit, or remove it");
  }
  const auto domain = settings.get("discovery-srv");
  if (domain.empty()) return;
  if (!net::is_host_name(domain)) {
    rules.refuse(ProblemId::rule_policy, {"discovery-srv"}, rules.shown("discovery-srv") + " is not a domain",
                 "write the domain alone, as in example.com");
  }
  const auto urls = settings.urls(peer_flag);
  if (rules.is_minor(4) && first_where(urls, [](const net::Url& url) { return !url.is_secure(); }) != nullptr) {
    rules.refuse(ProblemId::rule_policy, {"discovery-srv"},
                 "etcd 3.4 cannot find plain-text peers through discovery-srv", "use https peer URLs");
  }
}

}  // namespace

void check_bootstrap(const Rules& rules) {
  // etcd parses initial-cluster as a URL query.
  if (rules.settings.get("name").find_first_of(",=&;%+ ") != std::string::npos) {
    rules.refuse(ProblemId::rule_policy, {"name"}, rules.shown("name") + " cannot be used in a member list",
                 "use letters, digits, dots and dashes");
  }
  if (rules.settings.has(list_flag)) check_list(rules);
  check_state(rules);
  check_discovery(rules);
}

}  // namespace etcdboot::flags
