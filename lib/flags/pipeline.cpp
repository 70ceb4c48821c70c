#include "lib/flags/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lib/flags/localize.hpp"
#include "lib/flags/merge.hpp"
#include "lib/flags/rules.hpp"
#include "lib/flags/table.hpp"
#include "lib/text/path.hpp"

namespace etcdboot::flags {
namespace {

net::Url default_url(const net::Ip& address, std::uint16_t port, const char* scheme = "https") {
  return {scheme, address.str(), port};
}

// The first listen URL off loopback that the user set, as others would dial it.
std::string advertised_for(const Settings& so_far, const char* listen_flag, std::uint16_t port,
                           const Machine& machine) {
  for (auto url : so_far.urls(listen_flag)) {
    if (url.is_loopback() || url.is_unix()) continue;
    if (url.is_wildcard()) url.host = machine.address.str();
    return url.str();
  }
  return default_url(machine.address, port).str();
}

std::string member_list(const Peer& self, const Membership& membership) {
  const bool list_stands = !membership.peers.empty() && net::same_urls(membership.listed_for, self.urls);
  if (membership.is_sealed) {
    const auto* listed = first_where(membership.peers, [&](const Peer& peer) { return peer.name == self.name; });
    return peers_to_string({list_stands && listed != nullptr ? *listed : self});
  }
  if (list_stands) return peers_to_string(membership.peers);
  std::vector<Peer> peers;
  bool placed = false;
  for (const auto& peer : membership.peers) {
    const bool is_self =
        peer.name == self.name ||
        std::any_of(peer.urls.begin(), peer.urls.end(), [&](const net::Url& url) { return contains(self.urls, url); });
    if (!is_self || !placed) peers.push_back(is_self ? self : peer);
    placed = placed || is_self;
  }
  if (!placed) peers.push_back(self);
  return peers_to_string(peers);
}

// kubeadm's defaults. The defaults that depend on other flags read those from `so_far`.
Layer default_layer(const Settings& so_far, const Context& context) {
  const auto& machine = context.machine;
  const auto& membership = context.membership;
  const auto loopback = net::Ip::loopback(machine.address.family());
  const auto pki = path::join(context.certificates_dir, "etcd/");
  Layer layer{Scope::defaults};
  const auto set = [&](const char* name, std::string value) {
    layer.args.push_back({name, std::move(value), {"default"}});
  };
  const auto& own_name = membership.name.empty() ? machine.name : membership.name;
  // The first round guesses that no layer changes the name or the peer URLs. If that is right, it is the only round.
  const auto self = so_far.flags.empty()
                        ? Peer{own_name, {default_url(machine.address, 2380)}}
                        : Peer{so_far.get("name", "default"), so_far.urls("initial-advertise-peer-urls")};
  set("name", own_name);
  set("data-dir", "/var/lib/etcd");
  set("listen-client-urls", default_url(loopback, 2379).str() + "," + default_url(machine.address, 2379).str());
  set("listen-peer-urls", default_url(machine.address, 2380).str());
  set("listen-metrics-urls", default_url(loopback, 2381, "http").str());
  set("advertise-client-urls", advertised_for(so_far, "listen-client-urls", 2379, machine));
  set("initial-advertise-peer-urls", advertised_for(so_far, "listen-peer-urls", 2380, machine));
  set("initial-cluster", member_list(self, membership));
  if (membership.stage != Stage::found) set("initial-cluster-state", "existing");
  set("cert-file", pki + "server.crt");
  set("key-file", pki + "server.key");
  set("trusted-ca-file", pki + "ca.crt");
  set("client-cert-auth", "true");
  set("peer-cert-file", pki + "peer.crt");
  set("peer-key-file", pki + "peer.key");
  set("peer-trusted-ca-file", pki + "ca.crt");
  set("peer-client-cert-auth", "true");
  if (!context.revocation_list.empty()) {
    for (const auto* flag : {"client-crl-file", "peer-crl-file"}) set(flag, context.revocation_list);
  }
  set("snapshot-count", "10000");
  if (!context.release) return layer;
  set("experimental-initial-corrupt-check", "true");
  if (exists(translate("watch-progress-notify-interval", context.release), context.release)) {
    set("watch-progress-notify-interval", "5s");
  }
  return layer;
}

// Why a flag that a layer sets has no place at this stage, or null.
const char* reason_to_drop(const Setting& setting, const Membership& membership) {
  if (setting.name == "discovery-srv" && !membership.srv_fits)
    return "the member list is used, as the SRV records may differ from it";
  if (membership.stage == Stage::found || !is_founding(setting.name)) return nullptr;
  if (membership.stage == Stage::seal) {
    const bool stays = setting.name == "name" || (setting.name == "initial-cluster" && !membership.is_sealed);
    return stays ? nullptr : "the cluster has formed, and this member must never found another";
  }
  if (setting.scope == Scope::cluster) return "it describes a founder, and does not reach other nodes";
  return membership.stage == Stage::member ? "a member keeps its name and its cluster" : nullptr;
}

std::vector<Dropped> drop_founding(std::vector<Changes>& layers, const Membership& membership) {
  std::vector<Dropped> dropped;
  for (auto& layer : layers) {
    std::erase_if(layer.flags, [&](const Change& change) {
      const auto& setting = change.setting;
      const char* reason = reason_to_drop(setting, membership);
      if (reason != nullptr && !change.removes())
        dropped.push_back({{setting.name, setting.value, setting.origin}, reason});
      return reason != nullptr;
    });
  }
  return dropped;
}

Settings run_layers(const Layer& defaults, const std::vector<Changes>& layers, const Context& context,
                    Variables& variables) {
  Diagnostics none;
  Settings settings;
  merge(settings, normalize(defaults, 0, context, none), variables);
  auto own_hosts = context.membership.own_hosts;
  for (const auto& layer : layers) {
    if (layer.scope != Scope::cluster) continue;
    merge(settings, layer, variables);
    for (const auto& change : layer.flags) append(own_hosts, change.placeholder_hosts);
  }
  localize(settings, context, own_hosts);
  for (const auto& layer : layers) {
    if (layer.scope != Scope::cluster) merge(settings, layer, variables);
  }
  collapse_urls(settings);
  return settings;
}

void seal_srv(Settings& settings) {
  if (!settings.has("discovery-srv")) return;
  const std::string flag = "discovery-srv-name";
  auto& setting = settings.flags[flag];
  const auto name = sealed_srv_name(setting.effective);
  setting = {flag, name, name, {"the seal"}};
}

void report_changes(const Settings& settings, Diagnostics& diagnostics) {
  for (const auto& [name, setting] : settings.flags) {
    for (const auto& note : setting.notes) diagnostics.note(setting.origin, note.text);
  }
  for (const auto& each : settings.dropped) {
    diagnostics.note(each.flag.origin,
                     fmt::format("{} is dropped: {}", show(each.flag.name, each.flag.value), each.reason));
  }
}

}  // namespace

Settings resolve(const std::vector<Layer>& layers, const Context& context, Diagnostics& diagnostics) {
  std::vector<Changes> changes;
  changes.reserve(layers.size());
  for (const auto& layer : layers) {
    changes.push_back(normalize(layer, static_cast<int>(changes.size()) + 1, context, diagnostics));
  }
  const auto dropped = drop_founding(changes, context.membership);
  Variables variables(layers, context.machine);

  // Defaults follow final values, and layers may append to defaults. Each round resolves one link of the chain:
  // listen URLs and name, then advertised URLs, then the member list.
  Settings settings;
  Layer defaults;
  for (int round = 0; round < 3; ++round) {
    const auto before = std::exchange(defaults, default_layer(settings, context));
    if (std::ranges::equal(before.args, defaults.args, {}, &config::Arg::value, &config::Arg::value)) break;
    settings = run_layers(defaults, changes, context, variables);
  }

  append(settings.dropped, dropped);
  choose_bootstrap(settings, diagnostics);
  if (context.membership.is_sealed) seal_srv(settings);
  if (context.is_probed) ensure_probe_listener(settings, context);
  const Rules rules{settings, context, diagnostics};
  check_names_and_types(rules);
  check_values(rules);
  check_limits(rules);
  check_urls(rules);
  check_bootstrap(rules);
  check_tls(rules);
  fold_gates(settings);
  report_changes(settings, diagnostics);
  return settings;
}

Strings rejected_flags(const Settings& settings, const Context& context) {
  const auto count_problems = [&](const Settings& tried) {
    Diagnostics diagnostics;
    // The rules for URLs and TLS are skipped: no release rejects a URL or a certificate that an earlier one accepted.
    for (const auto check : {check_names_and_types, check_values, check_limits, check_bootstrap})
      check({tried, context, diagnostics});
    return diagnostics.problems.size();
  };
  Strings unfit;
  auto kept = settings;
  auto problems = count_problems(kept);
  for (const auto& flag : settings.flags) {
    // A flag that no release has is a fork's, and was let through on purpose.
    if (problems == 0 || find_spec(flag.first) == nullptr) continue;
    auto without = kept;
    without.flags.erase(flag.first);
    if (const auto left = count_problems(without); left < problems) {
      problems = left;
      kept = std::move(without);
      unfit.push_back(flag.first);
    }
  }
  return unfit;
}

net::Url probe_url(const Settings& settings) {
  const auto listeners = settings.urls("listen-metrics-urls");
  const auto* plain = first_where(listeners, [](const net::Url& url) { return url.scheme == "http"; });
  return plain != nullptr ? plain->dialable() : net::Url{};
}

}  // namespace etcdboot::flags
