#include "lib/etcd/types.hpp"

#include <fmt/core.h>

namespace etcdboot::etcd {

std::string to_string(Id id) { return fmt::format("{:x}", id); }

Member Member::from_json(const doc::Value& json) {
  return {json["id"].number(), json["name"].str(), net::parse_urls(json["peerURLs"].strings()),
          net::parse_urls(json["clientURLs"].strings()), json["isLearner"].truth()};
}

const Member* MemberList::find(Id id) const {
  return first_where(members, [&](const Member& member) { return member.id == id; });
}

}  // namespace etcdboot::etcd
