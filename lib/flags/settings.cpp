#include "lib/flags/settings.hpp"

#include "lib/flags/table.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::flags {

void Setting::displace(const Setting& loser) {
  // Enough to explain a value, and bounded however many layers there are.
  constexpr std::size_t most = 16;
  displaced.push_back({loser.name, loser.value, loser.origin});
  append(displaced, loser.displaced);
  if (displaced.size() > most) displaced.resize(most);
}

std::string Setting::shown() const { return show(name, opaque ? value : effective); }

const Setting* Settings::find(std::string_view name) const {
  const auto found = flags.find(name);
  return found == flags.end() ? nullptr : &found->second;
}

std::string Settings::get(std::string_view name, std::string_view fallback) const {
  const auto* setting = find(name);
  return setting != nullptr && !setting->opaque ? setting->effective : std::string(fallback);
}

bool Settings::is_on(std::string_view name) const { return text::parse_go_bool(get(name)).value_or(false); }

net::Urls Settings::urls(std::string_view name) const { return net::parse_urls(get(name)); }

Origin Settings::origin_of(const Strings& names) const {
  const Setting* top = nullptr;
  for (const auto& name : names) {
    const auto* setting = find(name);
    if (setting != nullptr && (top == nullptr || setting->layer > top->layer)) top = setting;
  }
  if (top != nullptr && top->scope != Scope::defaults) return top->origin;
  const auto* removal = first_where(dropped, [&](const Dropped& each) { return contains(names, each.flag.name); });
  return removal != nullptr ? removal->flag.origin : top != nullptr ? top->origin : Origin{};
}

void Settings::drop(const std::string& name, const std::string& reason) {
  const auto found = flags.find(name);
  if (found == flags.end()) return;
  dropped.push_back({{name, found->second.value, found->second.origin}, reason});
  flags.erase(found);
}

std::vector<Peer> parse_peers(std::string_view initial_cluster) {
  std::vector<Peer> peers;
  std::map<std::string, std::size_t> places;
  for (const auto& item : text::list_items(initial_cluster)) {
    const auto pair = text::cut(item, "=");
    const auto url = net::Url::parse(pair.after);
    if (!url) continue;
    const auto [place, fresh] = places.emplace(pair.before, peers.size());
    if (fresh) peers.push_back({pair.before, {}});
    peers[place->second].urls.push_back(*url);
  }
  return peers;
}

std::string peers_to_string(const std::vector<Peer>& peers) {
  Strings items;
  for (const auto& peer : peers) {
    for (const auto& url : peer.urls) items.push_back(peer.name + "=" + url.str());
  }
  return text::join(items, ",");
}

static constexpr std::string_view seal_in_srv_name = "etcdboot-sealed";

std::string sealed_srv_name(const std::string& name) {
  const auto plain = unsealed_srv_name(name);
  return (plain.empty() ? "" : plain + "-").append(seal_in_srv_name);
}

std::string unsealed_srv_name(const std::string& name) {
  if (!name.ends_with(seal_in_srv_name)) return name;
  return name.substr(0, name.size() - std::min(name.size(), seal_in_srv_name.size() + 1));
}

const Strings& listen_flags() {
  static const Strings names{"listen-client-urls", "listen-peer-urls", "listen-metrics-urls",
                             "listen-client-http-urls"};
  return names;
}

const Strings& advertise_flags() {
  static const Strings names{"advertise-client-urls", "initial-advertise-peer-urls"};
  return names;
}

}  // namespace etcdboot::flags
