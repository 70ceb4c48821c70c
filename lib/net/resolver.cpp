#include "lib/net/resolver.hpp"

namespace etcdboot::net {

Resolved Names::operator[](const std::string& host) const {
  if (const auto ip = Ip::parse(host)) return {{*ip}};
  const auto found = answers.find(host);
  return found != answers.end() ? found->second : Resolved{{}, "it was not looked up", true};
}

Fact Names::same_peer(const Url& a, const Url& b) const {
  if (a == b || a.port != b.port) return Fact::known(a == b);
  const auto first = (*this)[a.host];
  const auto second = (*this)[b.host];
  if (first.is_unknown) return Fact::unknown(a.host + ": " + first.fault);
  if (second.is_unknown) return Fact::unknown(b.host + ": " + second.fault);
  return Fact::known(std::any_of(first.addresses.begin(), first.addresses.end(),
                                 [&](const Ip& ip) { return contains(second.addresses, ip); }));
}

Fact Names::same_peers(const Urls& a, const Urls& b) const {
  if (a.size() != b.size() || same_urls(a, b)) return Fact::known(a.size() == b.size());
  auto unmatched = b;
  for (const auto& url : a) {
    auto otherwise = Fact::known(false);
    const auto twin = std::find_if(unmatched.begin(), unmatched.end(), [&](const Url& other) {
      const auto same = url.scheme == other.scheme ? same_peer(url, other) : Fact::known(false);
      if (same.is_unknown()) otherwise = same;
      return same.is_yes();
    });
    if (twin == unmatched.end()) return otherwise;
    unmatched.erase(twin);
  }
  return Fact::known(true);
}

Urls Names::matching_peers(const Urls& urls, const Urls& others) const {
  auto found = urls;
  std::erase_if(found, [&](const Url& url) {
    return std::none_of(others.begin(), others.end(), [&](const Url& other) { return same_peer(url, other).is_yes(); });
  });
  return found;
}

Urls Names::distinct_peers(const Urls& urls) const {
  Urls distinct;
  for (const auto& url : urls) {
    if (matching_peers({url}, distinct).empty()) distinct.push_back(url);
  }
  return distinct;
}

Names Resolver::resolve(const Strings& hosts) {
  auto names = text::distinct(hosts);
  std::erase_if(names, [](const std::string& host) { return Ip::parse(host).has_value(); });
  return names.empty() ? Names() : look_up(names);
}

Names Resolver::resolve_hosts(const std::vector<Urls>& lists) {
  Strings hosts;
  for (const auto& urls : lists) {
    for (const auto& url : urls) {
      if (!url.is_unix()) hosts.push_back(url.host);
    }
  }
  return resolve(hosts);
}

}  // namespace etcdboot::net
