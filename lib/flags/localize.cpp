#include "lib/flags/localize.hpp"

#include <fmt/core.h>

#include <set>

namespace etcdboot::flags {
namespace {

// This node's address on the network that `foreign` lies in, or else the node address.
net::Ip counterpart(const std::optional<net::Ip>& foreign, const Machine& machine) {
  const net::Subnet* best = nullptr;
  for (const auto& subnet : machine.subnets) {
    if (!foreign || !subnet.address.is_routable() || !subnet.holds(*foreign)) continue;
    if (best == nullptr || subnet.prefix > best->prefix ||
        (subnet.prefix == best->prefix && subnet.address == machine.address)) {
      best = &subnet;
    }
  }
  return best != nullptr ? best->address : machine.address;
}

template <class Test>
void rewrite_hosts(Settings& settings, const std::string& flag, const Machine& machine, Test is_foreign) {
  const auto found = settings.flags.find(flag);
  if (found == settings.flags.end() || found->second.scope != Scope::cluster || found->second.opaque) return;
  auto& setting = found->second;
  auto items = text::list_items(setting.effective);
  bool changed = false;
  for (auto& item : items) {
    auto url = net::Url::parse(item);
    if (!url || url->is_unix() || !is_foreign(*url)) continue;
    url->host = counterpart(url->ip(), machine).str();
    setting.notes.push_back({fmt::format("{}: {} is not this node's, so it becomes {}", flag, item, url->str())});
    item = url->str();
    changed = true;
  }
  if (changed) setting.rewrite(text::join(items, ","));
}

}  // namespace

void localize(Settings& settings, const Context& context, const Strings& own_hosts) {
  const auto& machine = context.machine;
  const auto is_own = [&](const net::Ip& ip) { return ip == machine.address || machine.has(ip); };
  std::set<net::Ip> moved;
  for (const auto& flag : listen_flags()) {
    rewrite_hosts(settings, flag, machine, [&](const net::Url& url) {
      const auto ip = url.ip();
      if (!ip || ip->is_loopback() || ip->is_wildcard() || is_own(*ip)) return false;
      moved.insert(*ip);
      return true;
    });
  }
  const bool founds = context.membership.stage == Stage::found || context.membership.stage == Stage::seal;
  for (const auto& flag : advertise_flags()) {
    rewrite_hosts(settings, flag, machine, [&](const net::Url& url) {
      const auto ip = url.ip();
      if (ip && moved.contains(*ip)) return true;
      const auto same = [&](const std::string& host) { return net::same_host(host, url.host); };
      if (founds || same(machine.name) || std::any_of(own_hosts.begin(), own_hosts.end(), same)) return false;
      return !ip || (*ip != machine.address && (ip->is_loopback() || !machine.has(*ip)));
    });
  }
}

void collapse_urls(Settings& settings) {
  for (auto& [name, setting] : settings.flags) {
    if (setting.opaque || (!contains(listen_flags(), name) && !contains(advertise_flags(), name))) continue;
    std::set<std::string> seen;
    Strings kept;
    for (const auto& item : text::list_items(setting.effective)) {
      auto url = net::Url::parse(item);
      if (url && url->ip()) url->host = url->ip()->str();
      if (seen.insert(url ? text::lower(url->str()) : item).second) {
        kept.push_back(item);
      } else if (setting.scope != Scope::defaults) {
        setting.notes.push_back({fmt::format("{} has {} more than once; it is written once", name, item)});
      }
    }
    const auto joined = text::join(kept, ",");
    if (!kept.empty() && joined != setting.effective) setting.rewrite(joined);
  }
}

void ensure_probe_listener(Settings& settings, const Context& context) {
  const std::string flag = "listen-metrics-urls";
  const auto listeners = settings.urls(flag);
  if (first_where(listeners, [](const net::Url& url) { return url.scheme == "http"; }) != nullptr) return;
  std::set<std::uint16_t> taken;
  for (const auto& name : listen_flags()) {
    for (const auto& url : settings.urls(name)) taken.insert(url.port);
  }
  net::Url added{"http", net::Ip::loopback(context.machine.address.family()).str(), 2381};
  while (taken.contains(added.port)) ++added.port;
  auto& setting = settings.flags.try_emplace(flag, Setting{flag, "", "", {"default"}}).first->second;
  setting.value += (setting.value.empty() ? "" : ",") + added.str();
  setting.effective += (setting.effective.empty() ? "" : ",") + added.str();
  setting.opaque = false;
  setting.notes.push_back({fmt::format("{} gets {}, because the kubelet's probes need plain HTTP", flag, added.str())});
}

}  // namespace etcdboot::flags
