#include "phases/views/inventory.hpp"

#include "phases/views/cluster.hpp"

namespace etcdboot::phases {

net::Urls Inventory::urls() const {
  net::Urls all;
  for (const auto& slot : slots) append(all, slot.urls);
  return all;
}

std::vector<flags::Peer> Inventory::slots_of(const member::Spec& member) const {
  if (const auto* named = first_where(slots, [&](const flags::Peer& slot) { return slot.name == member.name(); }))
    return {*named};
  auto own = slots;
  std::erase_if(own,
                [&](const flags::Peer& slot) { return names.matching_peers(slot.urls, member.peer_urls()).empty(); });
  return own;
}

net::Urls Inventory::own_urls(const member::Spec& member) const {
  const auto own = slots_of(member);
  const bool leads_here = own.size() == 1 && names.same_peers(own.front().urls, member.peer_urls()).is_yes();
  return leads_here ? own.front().urls : net::Urls();
}

net::Urls Inventory::other_urls(const member::Spec& member) const {
  auto others = urls();
  const auto own = names.matching_peers(others, member.peer_urls());
  std::erase_if(others, [&](const net::Url& url) { return contains(own, url); });
  return others;
}

std::optional<net::Ip> Inventory::address_on(const host::Facts& facts) const {
  std::vector<net::Ip> own;
  for (const auto& url : urls()) {
    for (const auto& address : names[url.host].addresses) {
      if (address.is_routable() && facts.has(address)) add_once(own, address);
    }
  }
  return own.size() == 1 ? std::optional(own.front()) : std::nullopt;
}

Inventory observe_inventory(const World& world, const flags::Settings& settings) {
  Inventory inventory;
  const auto* list = settings.find("initial-cluster");
  if (settings.has("discovery-srv")) {
    const auto records = look_up_srv(world, settings);
    inventory = {"the SRV records under " + settings.get("discovery-srv"), {}, records.fault};
    for (const auto& target : records.targets) inventory.slots.push_back({"", {target}});
  } else if (list != nullptr && list->scope != flags::Scope::defaults) {
    inventory = {"initial-cluster", flags::parse_peers(list->effective)};
  }
  inventory.names = world.resolver.resolve_hosts({inventory.urls(), settings.urls("initial-advertise-peer-urls")});
  return inventory;
}

void look_up_more(const World& world, net::Names& names, net::Urls urls) {
  std::erase_if(urls, [&](const net::Url& url) { return names.answers.contains(url.host); });
  names.answers.merge(world.resolver.resolve_hosts({urls}).answers);
}

}  // namespace etcdboot::phases
