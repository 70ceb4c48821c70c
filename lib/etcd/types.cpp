#include "lib/etcd/types.hpp"

#include <fmt/core.h>

namespace etcdboot::etcd {

std::string to_string(Id id) { return fmt::format("{:x}", id); }
Id parse_id(std::string_view hex) { return text::parse_unsigned(hex, 16).value_or(0); }

Member Member::from_json(const doc::Value& json) {
  return {json["id"].number(), json["name"].str(), net::parse_urls(json["peerURLs"].strings()),
          net::parse_urls(json["clientURLs"].strings()), json["isLearner"].truth()};
}

std::string Member::name_or_host() const {
  // Founders that find each other by SRV have numbers for names, until they start.
  const bool has_name = !name.empty() && (has_started() || !text::parse_unsigned(name));
  return has_name || peer_urls.empty() ? label() : peer_urls.front().host;
}

const Member* MemberList::find(Id id) const {
  return first_where(members, [&](const Member& member) { return member.id == id; });
}

Range Range::below(std::string_view prefix) {
  const std::string zero(1, '\0');
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) ++end.back();
  return {prefix.empty() ? zero : std::string(prefix), end.empty() ? zero : end};
}

}  // namespace etcdboot::etcd
